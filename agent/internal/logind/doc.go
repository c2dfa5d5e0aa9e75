// Package logind keeps sessions alive where systemd's logind kills what a login leaves behind. Only a process under the
// user's own service manager survives there, and only if the user lingers. Without systemd it costs one stat. On
// Windows the same danger is a job object that nothing may leave.
package logind
