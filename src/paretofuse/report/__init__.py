"""Rendering a result: the HTML page, tables, figures, model card and terminal output.

`outline` lists the report's sections as plain data (see `content`). `output`, `markdown` and
`console` then render them, and `folder` puts the files in place without harming a user's own.
"""
