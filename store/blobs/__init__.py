"""Uploads and artifacts, in a folder or in S3."""
