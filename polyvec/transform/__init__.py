"""IR to IR. Each file is one pass, with one public function."""
