#!/bin/sh
# Runs an agent on this clone in a container, and fails if a check of its work fails.
#
#     job.sh IMAGE PROMPT CHECK
#
# The image needs sshd, git, a provider, and a user named dev. The agent's work is left in agent.patch.
set -eu
image=$1 prompt=$2 check=$3
work=$(mktemp -d)
export ORCA_CTL_HOME="$work" ORCA_CTL_SSH_CONFIG="$work/ssh_config"

container=$(docker run --detach --rm --init "$image" sleep infinity)
trap 'orca-ctl shutdown; docker kill "$container"; rm -rf "$work"' EXIT

# sshd speaks through `docker exec`, so the container needs no open port.
ssh-keygen -q -t ed25519 -N '' -f "$work/key"
docker exec --interactive "$container" sh -c 'ssh-keygen -A && mkdir -p /run/sshd && cat >/etc/ssh/job_key' <"$work/key.pub"
cat >"$work/ssh_config" <<END
Host job
	User dev
	IdentityFile $work/key
	UserKnownHostsFile $work/known_hosts
	StrictHostKeyChecking accept-new
	ProxyCommand docker exec --interactive $container /usr/sbin/sshd -i -o AuthorizedKeysFile=/etc/ssh/job_key
END

orca-ctl run job --push --cwd app --name agent --structured --permissions full --env ANTHROPIC_API_KEY \
	--prompt "$prompt" --wait --timeout 30m
orca-ctl diff agent >agent.patch
orca-ctl run job --cwd app --wait -- sh -c "$check"
