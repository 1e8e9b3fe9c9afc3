# What has happened before each transcript in the docs. A comment above the transcript names its scene.

# prompt AGENT SESSION TEXT begins a prompt, as the agent's hook would. "run" and "stop" then belong to it.
prompt() {
	agent=$1 session=$2
	tell UserPromptSubmit "$3"
}
stop() { tell Stop; }
tell() {
	printf '{"hook_event_name":"%s","session_id":"%s","cwd":"%s","prompt":"%s"}' "$1" "$session" "$PWD" "${2-}" |
		safe-swap-sh --hook "$agent"
}
run() {
	case $agent in
	claude) CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=$session safe-swap-sh -c "$1" ;;
	codex) CODEX_THREAD_ID=$session CODEX_SESSION_ID=$session safe-swap-sh -c "$1" ;;
	esac
}

project() {
	git config --global user.name Dev
	git config --global user.email dev@example.com
	git config --global maintenance.auto false
	git init -q -b main
	mkdir src drafts
	printf 'retries = 3\n' >src/app.py
	printf 'import os\nos.remove("no" + "tes.txt")\n' >tidy.py
	printf '.env\nnode_modules\n' >.gitignore
	git add .
	git commit -qm first
	printf 'timeout = 30\n' >>src/app.py
	echo 'Ask about the launch date.' >notes.txt
	echo 'A plan.' >drafts/plan.md
	echo 'An idea.' >drafts/idea.md
	echo 'API_KEY=dummy' >.env
}

tidied() {
	project
	prompt claude 0f3a1c2e 'Clean up the repo'
	run 'git reset --hard'
	run 'rm -rf drafts'
	run 'python3 tidy.py'
	stop
}

two_prompts() {
	project
	prompt claude 0f3a1c2e 'Retry more often'
	run "perl -pi -e 's/3\$/5/' src/app.py"
	stop
	prompt claude 0f3a1c2e 'Drop the drafts and commit'
	run 'rm -rf drafts'
	run 'git commit -qam retry'
	stop
}

edited_since() {
	tidied
	echo 'debug = True' >>src/app.py
}

two_agents() {
	project
	prompt claude 0f3a1c2e 'Clean up the repo'
	prompt codex 7b91d4e0 'Write a changelog'
	run 'echo 1.0 >CHANGELOG'
	agent=claude session=0f3a1c2e
	run 'rm -rf drafts'
	stop
	agent=codex session=7b91d4e0
	run 'echo 1.1 >>CHANGELOG'
	stop
}

reinstalled() {
	project
	mkdir node_modules
	head -c 3000000 /dev/urandom >node_modules/left-pad.js
	safe-swap-sh -c 'rm -rf node_modules'
	safe-swap-sh -c 'rm -rf drafts'
}

secret_replaced() {
	project
	safe-swap-sh -c 'cp /dev/null .env'
	echo 'API_KEY=another' >.env
	mkdir -p ~/.config/safe-swap
	echo 'skip = [".env"]' >~/.config/safe-swap/config.toml
}

committed_since() {
	project
	git commit -qam second
	safe-swap-sh -c 'git reset -q --hard HEAD~'
	git add notes.txt
	git commit -qm notes
}

set_up() {
	mkdir ~/.claude
	printf '{\n  "theme": "dark"\n}\n' >~/.claude/settings.json
	safe-swap-sh --setup claude
}
