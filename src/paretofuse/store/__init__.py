"""Files and artifacts, in a folder or on S3. Nothing else in the package touches storage."""
