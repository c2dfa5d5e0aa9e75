//go:build unix

package hosts

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	iniInventory = `# The lab
plain
[::1]:2200
[web] # front
web[08:10:2]  ansible_ssh_user="de@corp"   # two of them
[db]
db-[a:b]:2222
db-b ansible_host=10.0.0.2 ansible_port=23 ansible_password='hunter2 #1'
win ansible_connection=winrm
[prod:children]
web
db
[prod:vars]
ansible_user = 'deploy'
[db:vars]
ansible_user=postgres
`
	yamlInventory = `# The lab
all:
  hosts:
    plain:
    "[::1]:2200":
  children:
    prod:
      vars: &shared
        ansible_user: deploy
      children:
        web:
          hosts:
            web[08:10:2]: {<<: *shared, ansible_ssh_user: de@corp}
        db:
db:
  vars: {ansible_user: postgres}
  hosts:
    db-[a:b]:2222:
    db-b:
      ansible_host: 10.0.0.2
      ansible_port: 23
      ansible_password: !vault |
        hunter2
    win: {ansible_connection: winrm}
`
	inventoryHosts = `plain plain [] 0
::1 ssh://[::1]:2200 [] 0
web08 de@corp@web08 [prod web] 0
web10 de@corp@web10 [prod web] 0
db-a ssh://postgres@db-a:2222 [db prod] 0
db-b ssh://postgres@10.0.0.2:23 [db prod] 1
`
)

func (u *user) inventory(name, content string) (listing, notes string) {
	u.t.Helper()
	found, err := Inventory(u.write(name, content))
	u.must(err)
	for _, host := range found {
		_, err := sshconfig.ParseName(host.Destination)
		u.must(err)
		listing += fmt.Sprintln(host.Name, host.Destination, host.Groups, len(host.Notes))
		notes += strings.Join(host.Notes, "\n")
	}
	return listing, notes
}

func TestInventoryInEitherFormatAsWindowsSavesIt(t *testing.T) {
	u := newUser(t)
	for _, content := range []string{iniInventory, yamlInventory} {
		windows := strings.ReplaceAll(content, "\n", "\r\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		u.must(err)
		for _, saved := range []string{content, "\ufeff" + windows, wide} {
			listing, notes := u.inventory("hosts", saved)
			want(t, "the inventory", listing, inventoryHosts)
			want(t, notes+" names the password, without giving it", strings.Contains(notes, "ansible_password") && !strings.Contains(notes, "hunter2"), true)
		}
	}
}

func TestInventoryVariablesFollowAnsiblesPrecedence(t *testing.T) {
	u := newUser(t)
	u.write("group_vars/all.yml", "ansible_user: everyone\n")
	u.write("group_vars/z/main.yml", "---\nansible_user: zed\n")
	u.write("host_vars/own", "ansible_user: mine\nansible_host: '{{ address }}'\n")
	u.write("host_vars/local/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n")
	listing, _ := u.inventory("hosts.ini", `local Ansible_Port=9
[z]
both
own ansible_user=inline
[a]
both
[a:vars]
ansible_user=file
ansible_port=1
ansible_group_priority=5
[z:vars]
ansible_port=2
`)
	want(t, "the inventory", listing, "local everyone@local [] 2\nboth ssh://zed@both:1 [a z] 0\nown ssh://mine@own:2 [z] 1\n")
}

func TestInventoryMistakesNameTheirLine(t *testing.T) {
	u := newUser(t)
	for content, said := range map[string]string{
		"a\nweb[3:1]":                           "lower end first",
		"a\nweb[1:3":                            "a range must",
		"a\nw[0:999][0:999]":                    "at most 10000",
		"a\nb c":                                "NAME=VALUE",
		"a\nb x='y":                             "quote",
		"a\nb:http":                             "port",
		"a\n-oProxyCommand":                     "starts with -",
		"a\nb ansible_host='$(id)'":             "ansible_host of b",
		"a\n[web":                               "a section must",
		"[web]\n[wbe:vars]":                     `no group "wbe"`,
		"[a:children]\na":                       "contain itself",
		"web:\n  host: a":                       "only hosts, vars and children",
		"web:\n  hosts: [a, b]":                 "no dashes",
		"web:\n  hosts: 'a":                     "not YAML",
		"web:\n  hosts: *nowhere":               "no anchor",
		"web:\n  vars: &v {<<: *v}":             "without end",
		"---\nplugin: amazon.aws.aws_ec2\na: 1": "dynamic",
	} {
		_, err := Inventory(u.write("hosts", content))
		wantError(t, err, wire.CodeBadConfig, "hosts:2: ", said)
	}
	_, err := Inventory(u.write("hosts", ""))
	wantError(t, err, wire.CodeBadConfig, "no hosts")
	_, err = Inventory(u.home)
	wantError(t, err, wire.CodeBadConfig, u.home, "name an inventory file")
}

func TestInventoryMayNameItsYAMLVersionOrBeJSON(t *testing.T) {
	u := newUser(t)
	for _, content := range []string{"%YAML 1.2\n---\nall:\n  hosts: a\n", `{"all": {"hosts": {"a": {"motd": "\ud83d\ude00 \/"}}}}`} {
		listing, _ := u.inventory("hosts.yml", content)
		want(t, content, listing, "a a [] 0\n")
	}
}
