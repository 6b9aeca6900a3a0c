export const NAME_RULE =
  'a workspace name is 1 to 128 characters, with no "/" or control character, and not "." or ".."';

export const isWorkspaceName = (name: string): boolean => /^(?!\.\.?$)[^/\p{Cc}]{1,128}$/u.test(name);
