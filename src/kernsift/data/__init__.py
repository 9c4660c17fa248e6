"""Row sources, file formats and the download catalogue."""
