/**
 * xterm.js writes its styles as <style> elements and `style` attributes, which the page's policy blocks. The elements of
 * this document pass both on through the CSS object model, which it allows. xterm.js does not use its own option
 * `documentOverride` everywhere, so the build also puts this in place of the global.
 */
const real = globalThis.document;

function styleElement(): HTMLElement {
  const sheet = new CSSStyleSheet();
  real.adoptedStyleSheets = [...real.adoptedStyleSheets, sheet];
  const element = real.createElement("template");
  element.remove = () => {
    real.adoptedStyleSheets = real.adoptedStyleSheets.filter((other) => other !== sheet);
    Element.prototype.remove.call(element);
  };
  return Object.defineProperty(element, "textContent", { set: (text: string) => sheet.replaceSync(text) });
}

function createElement(tag: string): HTMLElement {
  if (tag === "style") return styleElement();
  const element = real.createElement(tag);
  element.setAttribute = (name, value) => {
    if (name === "style") element.style.cssText = value;
    else Element.prototype.setAttribute.call(element, name, value);
  };
  return element;
}

const styledDocument = new Proxy(real, {
  get(target, name) {
    const value: unknown = name === "createElement" ? createElement : Reflect.get(target, name);
    return typeof value === "function" ? value.bind(target) : value;
  },
});

export { styledDocument as document, styledDocument as "window.document" };
