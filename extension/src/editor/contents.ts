import { type Contents, RestContentProvider } from '@jupyterlab/services';
import type { Server } from '../server';

export const CONTENT_PROVIDER = 'workbench-source';

/** Opens sources in any encoding, where Jupyter takes only UTF-8, and saves them in the same. */
export class SourceProvider extends RestContentProvider {
  constructor(
    options: RestContentProvider.IOptions,
    private readonly server: Server,
  ) {
    super(options);
  }

  override async get(path: string, options?: Contents.IFetchOptions): Promise<Contents.IModel> {
    const model = await super.get(path, { type: 'file', content: false, hash: options?.hash });
    if (!options?.content) {
      return model;
    }
    const { text } = await this.server.ask('read', { path });
    return { ...model, content: text, format: 'text', mimetype: 'text/plain' };
  }

  override async save(path: string, model: Partial<Contents.IModel> = {}) {
    await this.server.ask('store', { path, text: model.content });
    return super.get(path, { type: 'file', content: false });
  }
}
