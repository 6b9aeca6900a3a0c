const MAX_KEY_LENGTH = 512;

/** Keeps recent answers, since a loop asks for the same pattern or expression again and again. */
export function remembered<T>(make: (key: string) => T, most = 256): (key: string) => T {
  const answers = new Map<string, T>();
  return (key) => {
    if (key.length > MAX_KEY_LENGTH) return make(key);
    let answer = answers.get(key);
    if (answer === undefined) {
      if (answers.size >= most) answers.clear();
      answer = make(key);
      answers.set(key, answer);
    }
    return answer;
  };
}
