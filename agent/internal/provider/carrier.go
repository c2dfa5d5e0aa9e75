package provider

// Carrier knows which files under a root make a conversation, so that another host can continue it.
// No login or setting is among them.
type Carrier interface {
	// Files lists a conversation's regular files. There are none if it has no transcript.
	Files(root, conversation string) []File
	// Place gives the name that one of those files takes under another root, where the conversation goes on in cwd.
	Place(root, cwd, conversation, name string) string
	// Reopen readies a conversation to go on in cwd, once its files are in their places, and gives the id under which it does.
	Reopen(root, cwd, conversation string) (string, error)
}

// File is one file of a conversation.
type File struct {
	// Name is its path below the root, with slashes.
	Name string
	// Shared says that it belongs to another conversation, on which this one builds.
	Shared bool
	// Needs, if set, is the oldest version of the provider that is known to read all of it.
	Needs string
}
