import { StreamLanguage } from '@codemirror/language';
import { cpp } from '@codemirror/legacy-modes/mode/clike';

const QUALIFIER = /^__(global|device|host|shared|constant|managed|restrict|forceinline|aicore)__$/;
const BUILT_IN = /^(threadIdx|blockIdx|blockDim|gridDim|warpSize)$/;

/** C++ by tokens, which `<<<` and `__global__` do not upset as they do a grammar. */
export const gpuLanguage = StreamLanguage.define({
  ...cpp,
  token(stream, state) {
    const style = cpp.token(stream, state);
    if (style === 'comment' || style === 'string') {
      return style;
    }
    const word = stream.current();
    return QUALIFIER.test(word) ? 'keyword' : BUILT_IN.test(word) ? 'atom' : style;
  },
});
