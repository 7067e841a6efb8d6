"""Port CUDA to HIP, and verify the port with no GPU. The public calls are in `workbench.api`."""


def load_ipython_extension(shell: object) -> None:
    """`%load_ext workbench` adds the cell magics."""
    from workbench.jupyter.magics import register

    register(shell)
