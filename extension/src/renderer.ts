/** Shows a conversion in a notebook's output. Other viewers show the HTML stored beside it. */

import type { IRenderMime } from '@jupyterlab/rendermime-interfaces';
import { Widget } from '@lumino/widgets';
import type { View } from './protocol';
import { FindingList } from './view/findings';
import { SideBySide } from './view/sidebyside';

const MIME_TYPE = 'application/vnd.workbench.view.v1+json';

class RenderedView extends Widget implements IRenderMime.IRenderer {
  private readonly view = new SideBySide();
  private readonly findings = new FindingList(finding => this.view.goToFinding(finding));

  constructor(folded: boolean) {
    super();
    this.addClass('wb-rendered');
    this.node.append(this.view.node, this.findings.node);
    this.view.setFolded(folded);
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const view = model.data[MIME_TYPE] as unknown as View;
    this.view.show(view);
    this.findings.show(view.findings);
    return Promise.resolve();
  }

  override dispose(): void {
    this.view.dispose();
    super.dispose();
  }
}

export function rendererFactory(folded: () => boolean): IRenderMime.IRendererFactory {
  return {
    safe: true, // It makes text nodes only, so it serves untrusted notebooks too.
    mimeTypes: [MIME_TYPE],
    defaultRank: 10,
    createRenderer: () => new RenderedView(folded()),
  };
}
