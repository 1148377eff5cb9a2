#!/bin/sh
# Seals a build, has it work a ticket "elsewhere", and proves what comes back.
# Usage: walkthrough.sh NEW_FOLDER, with deepwork, git and python3 on PATH.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
mkdir "$1"
cd "$1"

echo "== At home: a project, a key and a sealed build"
git init --quiet --initial-branch=main home
git -C home commit --quiet --allow-empty --message=Start
signer=$(deepwork seal keygen seal.key)
deepwork seal --policy "$example/policy.toml" --key seal.key --output sealed > /dev/null

echo "== Elsewhere: check the build without running it"
deepwork seal inspect sealed --signer "$signer"
git clone --quiet home elsewhere
cd elsewhere

echo "== It cannot be widened"
../sealed exec --sandbox off -- sh -c : && exit 1

echo "== It works the plan"
../sealed run --plan "$example/plan.toml" --approve off --agent "cmd:sh '$example/agent.sh'"
branch=$(git branch --list --format='%(refname:short)' 'deepwork/*')

echo "== At home: trust nothing, and prove the commits against your own plan"
cd ../home
git fetch --quiet ../elsewhere "$branch:returned"
deepwork prove main..returned --plan "$example/plan.toml"
