"""Storage of files and artifacts, in a folder or on S3.

`files` reads and writes by URL. `artifacts` builds the content-addressed cache on it, and
`registry` the named versions. `garbage` and `verification` maintain a store.
"""
