# Runs the agent on a host, first receiving it if it is missing. It is sent as
# one line, without these comments, so every command ends with a semicolon.
# Its own variables start with _ so as to change none that the agent would inherit.
#
# $1 starts each report line; $2 is the user's state folder, or empty;
# $3 is "replace" to pass over an installed agent; $4 is " OS/ARCH=NAME ...".
#
# Unquoted words are split on purpose, to fold a message onto one line; set -f keeps them from globbing.
# The shells of all supported hosts have `[ -O ]`, which POSIX lacks.
# shellcheck shell=sh disable=SC2015,SC2046,SC2086,SC2164,SC3067
set -f;
_token=$1 _named=$2 _mode=$3 _agents=$4 _tried=;
say() { printf '\n%s %s\n' "$_token" "$*"; };
quit() { say "$@"; exit 1; };
# A full disk is never a reason to move to another folder.
try() {
	_why=$(umask 077; export LC_ALL=C; "$@" 2>&1) && return;
	case $_why in *"No space left"*|*"uota exceeded"*) quit full $_why;; esac;
	_tried="$_tried $_why;"; return 1;
};
ours() { [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ] && case $(ls -ld "$1") in d???------*) ;; *) false;; esac; };
# Locks and sockets do not work on the Windows drives of a WSL distro.
native() {
	[ -z "$ORCA_CTL_WSL" ] || case $(wslpath -w "$1" 2>/dev/null) in ""|??wsl.*|??wsl\$*) ;; *) _tried="$_tried $1 is on a Windows drive;"; false;; esac;
};
claim() {
	try mkdir -p "$1" || return;
	ours "$1" || { _tried="$_tried $1 is not a private folder of this user;"; false; };
};

[ -t 0 ] || [ -t 1 ] && quit terminal given;

# No login stands before a host's command, so what a login sets may be missing.
if [ -z "$HOME" ] || [ -z "$USER" ]; then
	_me=$(id -u);
	[ -r /etc/passwd ] && while IFS=: read -r _login _x _uid _x _x _dir _shell; do
		[ "$_uid" = "$_me" ] || continue;
		export HOME="${HOME:-$_dir}" USER="${USER:-$_login}";
		case $_shell in */nologin|*/false|"") ;; *) export SHELL="$_shell";; esac;
		break;
	done </etc/passwd;
	export HOME="${HOME:-/}";
fi;

# A gateway that came through wsl.exe has a report of its own to make.
[ -z "$ORCA_CTL_WSL" ] || { export ORCA_CTL_WSL="$_token"; cd 2>/dev/null; };

_system=$(uname -sm);
case $_system in Linux*) _platform=linux;; Darwin*) _platform=darwin;; *) _platform=other;; esac;
case $_system in *x86_64|*amd64) _platform=$_platform/amd64;; *aarch64|*arm64) _platform=$_platform/arm64;; *) _platform=other;; esac;
case $_agents in *" $_platform="*) _name=${_agents#*" $_platform="}; _name=${_name%% *};; *) quit unsupported $_system;; esac;

_user=${USER:-$(id -u)};
set -- "/var/tmp/orca-ctl-$_user" "/tmp/orca-ctl-$_user" "/dev/shm/orca-ctl-$_user";

# The state folder. One that exists is never left for a new one, which would hide its sessions.
state() {
	case $XDG_STATE_HOME in /*) _state=$XDG_STATE_HOME/orca-ctl;; *) _state=${HOME%/}/.local/state/orca-ctl;; esac;
	[ -d "$_state" ] && [ -w "$_state" ] && native "$_state" && return;
	for _spare; do [ -d "$_spare$_state" ] && ours "$_spare" && _state=$_spare$_state && return; done;
	[ -d "$_state" ] && [ ! -w "$_state" ] && quit folder "$_state may hold sessions, but cannot be written to;";
	try mkdir -p "$_state" && native "$_state" && return;
	for _spare; do claim "$_spare" && try mkdir -p "$_spare$_state" && _state=$_spare$_state && return; done;
	quit folder $_tried;
};
if [ -n "$_named" ]; then
	case $_named in /*) _state=$_named;; *) _state=$HOME/$_named;; esac;
	[ -d "$_state" ] || try mkdir -p "$_state" || quit folder $_tried;
	native "$_state" || quit folder $_tried;
	[ -O "$_state" ] && case $(ls -ldL "$_state") in d???????w*) false;; esac || quit folder "$_state is not a private folder of this user;";
else
	state "$@";
fi;

serve() { say starting "$1"; exec "$1" serve "$_state"; };
[ "$_mode" = replace ] || for _home in "$_state" "$@"; do
	[ -x "$_home/bin/$_name" ] && { [ "$_home" = "$_state" ] || ours "$_home"; } && serve "$_home/bin/$_name";
done;

# The agent goes to the first folder that programs can run from.
runs() { mkdir -p "$_bin" && touch "$_new" && chmod 700 "$_new" && "$_new"; };
_new=;
trap 'rm -f "$_new" "$_new.in"' EXIT;
trap 'exit 1' HUP PIPE TERM;
for _home in "$_state" "$@" ""; do
	[ -n "$_home" ] || quit folder $_tried;
	[ "$_home" = "$_state" ] || claim "$_home" || continue;
	_bin=$_home/bin;
	_new=$_bin/.upload-$_token;
	try runs && break;
	rm -f "$_new" "$_bin/$_name" 2>/dev/null;
done;
find "$_bin" -name '.upload-*' -mmin +60 -exec rm -f {} + 2>/dev/null;
has() { command -v "$1" >/dev/null; };
if has gzip; then _form=gzip; else _form=plain; fi;
try touch "$_new.in";
say missing "$_platform $_form $_new.in";

# The answer says whether the agent was put in that file, or follows as a stream.
read -r _via _length _size _sum || quit deaf;
unpack() { if [ $_form = gzip ]; then gzip -dc; else cat; fi >"$_new"; };
receive() { if [ "$_via" = file ]; then unpack <"$_new.in"; else rm -f "$_new.in"; head -c "$_length" | unpack; fi; };
verify() {
	if has sha256sum; then _got=$(sha256sum <"$_new");
	elif has shasum; then _got=$(shasum -a 256 <"$_new");
	else _got=$_sum; fi;
	[ "${_got%% *}" = "$_sum" ] && [ $(wc -c <"$_new") -eq "$_size" ] || { echo "the upload arrived damaged"; false; };
};
install() { receive && verify && mv -f "$_new" "$_bin/$_name" && rm -f "$_new.in"; };
try install || quit failed $_why;
trap - EXIT HUP PIPE TERM;
serve "$_bin/$_name";
