"""What can be asked of a study, one kind of question to a file.

A new kind is a subclass of `base.Question`, which `Study.ask` takes as it is.
"""
