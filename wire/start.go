package wire

// Start is the session that a user asked for. A repeated id is checked against this payload, so it holds nothing that
// routing decides.
type Start struct {
	// Name is made up by the host if empty.
	Name string `json:"name,omitempty"`
	// Title is the tab's title. Empty means the name.
	Title    string `json:"title,omitempty"`
	Owner    string `json:"owner,omitempty"`
	Provider string `json:"provider"`
	// Cwd is resolved on the host: `~` is its home, and empty means Launch.Dir or the home.
	Cwd     string   `json:"cwd,omitempty"`
	Command []string `json:"command,omitempty"`
	Options Options  `json:"options,omitzero"`
	Prompt  *Prompt  `json:"prompt,omitempty"`
	// Fork is the id of the session whose conversation this one branches from.
	Fork string `json:"fork,omitempty"`
	// At, with Fork, is the last turn that the copy has. 0 is the state before the first.
	At *int `json:"at,omitempty"`
	// Adopt is the id of a conversation begun elsewhere, which this one continues.
	Adopt string `json:"adopt,omitempty"`
	// Role is for a session in a workspace with tickets. Starting an Orchestrator returns the workspace's existing one,
	// if there is one.
	Role    Role     `json:"role,omitempty"`
	Handoff *Handoff `json:"handoff,omitempty"`
	// OnLimit, if set, replaces Launch.OnLimit in all the session's runs.
	OnLimit OnLimit `json:"onLimit,omitempty"`
	// Race makes the session an entry of that race.
	Race *Race `json:"race,omitempty"`
	// Login runs the provider's own login, in a terminal.
	Login bool `json:"login,omitempty"`
}

// Launch is how one run of a session is to be started. Its variables are never stored.
type Launch struct {
	Route  Route  `json:"route,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Want is the route that the user demanded, for a paired host, which makes the decision itself.
	Want Route `json:"want,omitempty"`
	// Env holds NAME=VALUE pairs that the user asked for.
	Env []string `json:"env,omitempty"`
	// Inherit and Dir stand in for the login shell's environment and the home
	// folder. They are set when the host is the caller's own machine.
	Inherit []string `json:"inherit,omitempty"`
	Dir     string   `json:"dir,omitempty"`
	// DirDeleted says that the caller's folder is gone, so relative paths cannot be resolved.
	DirDeleted bool `json:"dirDeleted,omitempty"`
	// Limits are the caller's, when the host is the caller's own machine.
	Limits *ProcessLimits `json:"limits,omitempty"`
	// Cwd is the session's folder, so that a probe sees the environment that a prompt there has.
	Cwd string `json:"cwd,omitempty"`
	// Programs holds the user's settings for this host's providers, by name.
	Programs map[string]Program `json:"programs,omitempty"`
	// Plain adds nothing to a provider that runs in a terminal: no options, no hooks.
	Plain bool `json:"plain,omitempty"`
	// Notify is shell text that the host runs, with a Notice on its standard input, for each new Item.
	Notify string `json:"notify,omitempty"`
	// OnLimit is the user's setting for this host.
	OnLimit OnLimit `json:"onLimit,omitempty"`
	// NoCheckpoints has the host take no snapshots of the workspace during this run.
	NoCheckpoints bool `json:"noCheckpoints,omitempty"`
	// KeepDays is how long the session stays once it has ended: zero for the default, below zero for ever.
	KeepDays int `json:"keepDays,omitempty"`
	// Journal caps the session's events on disk during this run, in bytes. Zero means DefaultJournal.
	Journal int64 `json:"journal,omitempty"`
	// Terminal describes the PTY of a terminal run.
	Terminal TerminalSetup `json:"terminal,omitzero"`
}

// Program is a user's settings for one provider on one host.
type Program struct {
	// Path replaces the search for the provider's program.
	Path string `json:"path,omitempty"`
	// Args are added to the arguments of its adapter.
	Args []string `json:"args,omitempty"`
	// Root is its config folder, such as CLAUDE_CONFIG_DIR.
	Root string `json:"root,omitempty"`
	// ACP makes this a provider of the user's own, which speaks the Agent Client Protocol.
	ACP bool `json:"acp,omitempty"`
}

// Probe asks a host to find a provider and test its handshake.
type Probe struct {
	Provider string `json:"provider"`
}

// Proof is the result of a Probe.
type Proof struct {
	// Path is where the provider was found, if it was.
	Path string `json:"path,omitempty"`
	// Error says why it cannot run structured; without one, its handshake was answered.
	Error   *Error  `json:"error,omitempty"`
	Catalog Catalog `json:"catalog,omitzero"`
}

// Catalog is what a provider lists in its handshake.
type Catalog struct {
	Version     string        `json:"version,omitempty"`
	LoggedOut   bool          `json:"loggedOut,omitempty"`
	Models      []Model       `json:"models,omitempty"`
	Permissions []Permissions `json:"permissions,omitempty"`
	// TakesModelIDs says that the provider also takes the full id of a model that it does not list.
	TakesModelIDs bool `json:"takesModelIds,omitempty"`
	// Commands are its slash commands, without the slash.
	Commands []string `json:"commands,omitempty"`
	// Partial says that the provider names its options only once a conversation
	// has begun, so they are checked then.
	Partial bool `json:"partial,omitempty"`
}

// Model is a model that a provider offers.
type Model struct {
	Name string `json:"name"`
	// Aliases are other names that the provider takes for it.
	Aliases []string `json:"aliases,omitempty"`
	Efforts []string `json:"efforts,omitempty"`
	Default bool     `json:"default,omitempty"`
}
