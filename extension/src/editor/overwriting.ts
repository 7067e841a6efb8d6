import { Dialog, showDialog } from '@jupyterlab/apputils';
import { Conflict } from '../server';

/** Whether `write` happened: at once, or after the user agreed to replace a changed file. */
export async function askingToOverwrite(
  write: (overwrite: boolean) => Promise<void>,
): Promise<boolean> {
  try {
    await write(false);
    return true;
  } catch (error) {
    if (!(error instanceof Conflict)) {
      throw error;
    }
    const { button } = await showDialog({
      title: 'File changed on disk',
      body: error.message,
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Overwrite' })],
      defaultButton: 0,
    });
    if (button.accept) {
      await write(true);
    }
    return button.accept;
  }
}
