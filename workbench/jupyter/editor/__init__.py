"""The Python side of the editor: routes in the server, and the workers that answer them."""
