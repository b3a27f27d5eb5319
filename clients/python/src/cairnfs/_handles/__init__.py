"""The methods of a workspace, with one module for each subject."""
