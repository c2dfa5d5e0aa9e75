package disk

// Flush does nothing, since only an administrator may flush a volume.
func Flush(string) error { return nil }
