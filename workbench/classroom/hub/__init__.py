"""A class on one machine, on JupyterHub."""
