import { useState } from 'preact/hooks';

export type Binding = { value: string; onChange: (value: string) => void };

/** The texts of a form, and a function that ties a control to one of them. */
export function useFields<Name extends string>(
  initial: Record<Name, string>,
): [Record<Name, string>, (name: Name) => Binding] {
  const [texts, setTexts] = useState(initial);
  const bind = (name: Name): Binding => ({
    value: texts[name],
    onChange: (value) => setTexts((last) => ({ ...last, [name]: value })),
  });
  return [texts, bind];
}
