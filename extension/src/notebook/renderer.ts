/** Shows a conversion in a notebook's output. Other viewers show the HTML stored beside it. */

import type { IRenderMime } from '@jupyterlab/rendermime-interfaces';
import type { Message } from '@lumino/messaging';
import { Widget } from '@lumino/widgets';
import type { Controls, View } from '../protocol';
import { FindingList } from '../view/findings';
import { SideBySide } from '../view/sidebyside';
import { WidgetControls } from './controls';

const MIME_TYPE = 'application/vnd.workbench.view.v1+json';
/** The output of check boxes for other front ends. Here the view has its own. */
const CONTROLS_MIME_TYPE = 'application/vnd.workbench.controls.v1+json';

class RenderedView extends Widget implements IRenderMime.IRenderer {
  private readonly view = new SideBySide();
  private readonly findings = new FindingList(finding => this.view.goToFinding(finding));
  private readonly controls = new WidgetControls(bundle => {
    if (JSON.stringify(bundle[MIME_TYPE]) !== JSON.stringify(this.model?.data[MIME_TYPE])) {
      this.model?.setData({ data: bundle as IRenderMime.IMimeModel['data'] });
    }
  });
  private model: IRenderMime.IMimeModel | null = null;

  constructor(folded: boolean) {
    super();
    this.addClass('wb-rendered');
    this.node.append(this.controls.node, this.view.node, this.findings.node);
    this.view.setFolded(folded);
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const view = model.data[MIME_TYPE] as unknown as View & { controls?: Controls };
    this.model = model;
    this.view.show(view);
    this.findings.show(view.findings);
    if (view.controls) {
      this.controls.show(view.controls);
    }
    return Promise.resolve();
  }

  override dispose(): void {
    this.controls.dispose();
    this.view.dispose();
    super.dispose();
  }

  protected override onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    void this.controls.connect(this);
  }
}

class Nothing extends Widget implements IRenderMime.IRenderer {
  renderModel(): Promise<void> {
    return Promise.resolve();
  }
}

export function rendererFactory(folded: () => boolean): IRenderMime.IRendererFactory {
  return {
    safe: true, // It makes text nodes only, so it serves untrusted notebooks too.
    mimeTypes: [MIME_TYPE, CONTROLS_MIME_TYPE],
    defaultRank: -20, // Before that of ipywidgets.
    createRenderer: ({ mimeType }) =>
      mimeType === MIME_TYPE ? new RenderedView(folded()) : new Nothing(),
  };
}
