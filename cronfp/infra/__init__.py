"""The impure shell: clocks, files, processes and the store."""
