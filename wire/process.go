package wire

// ProcessLimits are what a process inherits besides its environment.
type ProcessLimits struct {
	Umask int `json:"umask"`
	Nice  int `json:"nice"`
	// Resources are named as setrlimit(2) names them, in lower case and without the prefix: "nofile".
	Resources map[string]ResourceLimit `json:"resources,omitempty"`
}

// ResourceLimit is one line of `ulimit -a`.
type ResourceLimit struct {
	Soft uint64 `json:"soft"`
	Hard uint64 `json:"hard"`
}
