"""Input readers: files, directories, tables and strings to UTF-8 blocks or Arrow token lists."""
