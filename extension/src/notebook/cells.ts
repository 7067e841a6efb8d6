/** Highlights CUDA in cells that start with one of our magics. */

import { Compartment, EditorState, type Extension, Prec } from '@codemirror/state';
import { EditorExtensionRegistry, type IEditorExtensionFactory } from '@jupyterlab/codemirror';
import { gpuLanguage } from '../view/language';

const MAGIC = /^%%(cuda|hip|ascendc)\b|^%%writefile\s.*\.(cu|cuh|hip|asc)\s*$/;

export const cellHighlighting: IEditorExtensionFactory = {
  name: 'workbench:cells',
  factory: ({ inline, model }) => {
    const firstLine = model.sharedModel.getSource().split('\n', 1)[0];
    return inline ? EditorExtensionRegistry.createImmutableExtension(following(firstLine)) : null;
  },
};

function following(firstLine: string): Extension {
  const language = new Compartment();
  const languageFor = (line: string) => (MAGIC.test(line) ? gpuLanguage : []);
  return [
    Prec.highest(language.of(languageFor(firstLine))),
    EditorState.transactionExtender.of(({ newDoc, startState }) => {
      const wanted = languageFor(newDoc.line(1).text);
      const isSet = (language.get(startState) === gpuLanguage) === (wanted === gpuLanguage);
      return isSet ? null : { effects: language.reconfigure(wanted) };
    }),
  ];
}
