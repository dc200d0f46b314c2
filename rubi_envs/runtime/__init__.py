"""The process around the environments: extras, worker processes, progress and global generators."""
