package private

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// User is the account that this process runs as.
func User() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

// Attributes make a new kernel object this user's, and closed to all others.
func Attributes() (*windows.SecurityAttributes, error) {
	return attributes("O:%[1]sD:P(A;;GA;;;%[1]s)")
}

// attributes reads a security descriptor, in which the user's SID is the format's argument.
func attributes(format string) (*windows.SecurityAttributes, error) {
	user, err := User()
	if err != nil {
		return nil, err
	}
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf(format, user))
	if err != nil {
		return nil, err
	}
	security := &windows.SecurityAttributes{SecurityDescriptor: descriptor}
	security.Length = uint32(unsafe.Sizeof(*security))
	return security, nil
}

// MkdirAll makes a folder and its missing parents. It leaves one that exists as it is. The new folders inherit no
// permissions from their parent, and pass their own on to their content.
func MkdirAll(path string) error {
	if isFolder(path) {
		return nil
	}
	if parent := filepath.Dir(path); parent != path {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	security, err := attributes("O:%[1]sD:P(A;OICI;FA;;;%[1]s)(A;OICI;FA;;;SY)")
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.CreateDirectory(name, security)
	}
	if err != nil && !isFolder(path) {
		return &os.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Shared reports whether a file's ACL lets in anyone but this user, the system and administrators.
func Shared(path string) (bool, error) {
	user, err := User()
	if err != nil {
		return false, err
	}
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return false, err
	}
	acl, _, _ := security.DACL()
	if acl == nil {
		return true, nil
	}
	for i := range uint32(acl.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(acl, i, &entry); err != nil {
			return false, err
		}
		if entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE {
			continue
		}
		sid := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		if !sid.Equals(user) && !slices.ContainsFunc(privileged, sid.IsWellKnown) {
			return true, nil
		}
	}
	return false, nil
}

var privileged = []windows.WELL_KNOWN_SID_TYPE{windows.WinLocalSystemSid, windows.WinBuiltinAdministratorsSid, windows.WinCreatorOwnerSid}
