//go:build real

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

func TestRealSshdCarriesTransfersByteForByte(t *testing.T) {
	w := project(t)
	if _, err := os.Stat("/usr/sbin/sshd"); err != nil {
		Skip(t, "sshd is not installed")
	}
	uid := strings.TrimSpace(w.Sh("id -u"))
	Must(t, os.WriteFile(w.Root+"/passwd", fmt.Appendf(nil, "dev:x:%s:%s::%s:%s\n", uid, uid, w.Home, Binary), 0o644))
	w.Confine(w.Root)
	w.Jail = append(w.Jail, "--proc", "/proc", "--unshare-pid", "--ro-bind", w.Root+"/passwd", "/etc/passwd")
	r := w.Run(Need(t, "bash"), "-ec", `cd "$OTHER"; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
		printf '%s\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/user.pub" 'ListenAddress 127.0.0.1:2222' 'StrictModes no' 'PidFile none' \
			'Subsystem sftp /usr/lib/openssh/sftp-server' "SetEnv TMPDIR=$TMPDIR SAFE_SWAP_CONFIG=/dev/null" >server
		printf '%s\n' 'HostName 127.0.0.1' 'Port 2222' "IdentityFile $PWD/user" "UserKnownHostsFile $PWD/known" 'BatchMode yes' >client
		echo "[127.0.0.1]:2222 $(cat host.pub)" >known
		/usr/sbin/sshd -D -f server & trap "kill $!" EXIT
		ssh="ssh -F $PWD/client"; export GIT_SSH_COMMAND=$ssh
		for try in $(seq 100); do $ssh box true 2>/dev/null && break; sleep 0.1; done

		{ head -c 3000000 /dev/urandom; printf '\r\n\036\n[safe-swap] \n'; } >blob
		$ssh box cat <blob | cmp - blob
		for protocol in -O -s; do
			scp -q $protocol -F client blob box:up$protocol; scp -q $protocol -F client box:up$protocol down; cmp down blob; rm down
		done
		mkdir tree; cp blob tree; rsync -a --delete -e "$ssh" tree/ box:tree/; rsync -a -e "$ssh" box:tree/ back/; cmp back/blob blob
		git init -q -b main tree; git -C tree add .; git -C tree -c user.name=Dev -c user.email=dev@example.com commit -qm one
		$ssh box git init -q --bare -b main repo.git; git -C tree push -q box:repo.git main; git clone -q box:repo.git clone; cmp clone/blob blob
		$ssh box 'exit 7' || echo "status $?"
		echo 'shopt login_shell' | $ssh -T box | tail -n 1
		$ssh box rm -r project/out`)
	if r.Status != 0 || r.Stderr != "" || strings.Join(strings.Fields(r.Stdout), " ") != "status 7 login_shell on" {
		t.Fatalf("%+v", r)
	}
	w.Undo(w.ID(r))
	w.Sh("test -x out/app")
}
