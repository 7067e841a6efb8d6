"""The one store of what people decide about a port: rejected changes and hand edits.

Everything in it rests on a base text, and `tracking` carries it from there to today's text. For a
source, the base is the source as it was last saved in the editor. For a written port, it is what
was last generated, and the hand edits are whatever the file has beyond that.
"""
