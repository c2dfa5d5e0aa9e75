package wire

// ProviderInfo is what a host says of a provider without running it.
type ProviderInfo struct {
	Name string `json:"name"`
	// Missing says that the host has looked for its program, and found none.
	Missing bool `json:"missing,omitempty"`
	// Roles says that it can be an Intake or an Orchestrator.
	Roles bool `json:"roles,omitempty"`
	// Rewinds says that its conversations can be taken back to an earlier turn.
	Rewinds bool `json:"rewinds,omitempty"`
	// CallbackPort is where its login waits for the browser, if it does.
	CallbackPort uint16 `json:"callbackPort,omitempty"`
}
