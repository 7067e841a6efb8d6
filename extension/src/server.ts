import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import * as data from './protocol';

interface Results {
  read: { text: string };
  store: null;
  merge: { onDisk: string; merged: string | null };
  open: data.Opened;
  convert: data.Converted;
  preview: data.View;
  save: null;
  saveCopy: boolean;
  moved: null;
  copied: null;
  stamps: string[];
  convertProject: data.ProjectResult;
  saveProject: data.ProjectResult;
  verifyProject: data.ProjectResult;
  report: string;
  write: { names: string[]; findings: data.Finding[] };
  compile: data.JobResult;
  run: data.JobResult;
  verify: data.JobResult;
  profile: data.JobResult;
  assembly: data.Assembly;
  project: data.Project;
  machine: data.Machine;
  course: { name: string };
}

type Reply<Result> = { output: data.Output } | { result: Result } | { message: string };

const LOST =
  'The Jupyter server does not answer. Keep this page open: it holds your unsaved work, ' +
  'which you can save once the server is back.';

export interface Asking {
  signal?: AbortSignal;
  onOutput?: (output: data.Output) => void;
}

/** A file changed on disk. The same request with `overwrite` replaces it. */
export class Conflict extends Error {}

export class Server {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  /** Aborting `signal` ends the work on the server too. */
  async ask<Action extends keyof Results>(
    action: Action,
    request: { path: string } & Record<string, unknown>,
    { signal, onOutput }: Asking = {},
  ): Promise<Results[Action]> {
    const url = URLExt.join(this.settings.baseUrl, 'workbench', action);
    const init = {
      method: 'POST',
      body: JSON.stringify({ ...request, protocol: data.PROTOCOL }),
      signal,
    };
    const lost = (cause: unknown) => {
      throw signal?.aborted ? cause : new Error(LOST, { cause });
    };
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch(lost);
    if (!response.headers.get('Content-Type')?.includes('json')) {
      throw new Error(
        `The workbench's server extension did not answer (HTTP ${response.status}). ` +
          'Restart Jupyter, and check `jupyter server extension list`.',
      );
    }
    for await (const line of linesOf(response, lost)) {
      const reply = JSON.parse(line) as Reply<Results[Action]>;
      if ('output' in reply) {
        onOutput?.(reply.output);
      } else if ('result' in reply) {
        return reply.result;
      } else {
        throw new (response.status === 409 ? Conflict : Error)(reply.message);
      }
    }
    throw new Error(LOST);
  }
}

async function* linesOf(response: Response, lost: (cause: unknown) => never) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  const read = () => reader?.read().catch(lost);
  for (let chunk = await read(); chunk?.value; chunk = await read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest) {
    yield rest;
  }
}
