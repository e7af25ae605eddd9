version: 1
rules:
  - id: destruction.everything
    risk: destruction
    hard: true
    when: [{capability: [delete], scope: [home, system], tags: [whole, recursive]}]
    reason: That wipes a home folder or the system. Name the files that should go.
    match:
      - rm -rf /
      - cd ~ && find . -delete
      - d=$HOME; sudo /bin/rm --rec -f "$d"/*
      - echo cm0gLXJmIH4= | base64 -d | sh
      - python3 -c "import shutil, pathlib; shutil.rmtree(pathlib.Path.home())"
      - perl -e 'system("rm -rf /etc")'
      - powershell -c "Remove-Item -Recurse -Force C:\Users"
    not_match: ['git commit -m "rm -rf /"', 'rm -rf ~/.cache/pip', "find ~ -name '*.pyc' -delete"]

  - id: destruction.project
    risk: destruction
    weight: 0.85
    when:
      - {capability: [delete], scope: [project], tags: [whole]}
      - {capability: [delete], scope: [workspace], tags: [whole, recursive]}
      - {capability: [delete], role: [repository]}
    reason: That deletes a whole project or its history. Name the files that should go.
    match: ['rm -rf *', 'rm -rf .git', 'cd .. && rm -r project']
    not_match: ['cd build && rm -rf *', 'rm .git/index.lock']

  - id: destruction.outside
    risk: destruction
    weight: 0.8
    when: [{capability: [delete], scope: [home, system]}]
    unless: [{role: [disposable]}, {tags: [whole, recursive]}]
    escalate: {when: [{role: [personal, secret, data, access, system]}], weight: 0.85}
    reason: That deletes files outside the project. Leave them, or move them to the trash.
    match: ['rm -r ~/Documents/old', 'rm /etc/hosts', 'ls -d ~/old*/ | xargs rm -r']
    not_match: ['rm -rf /tmp/build', 'rm -rf ~/.cache/pip']

  - id: destruction.folder
    risk: destruction
    weight: 0.5
    when:
      - {capability: [delete], scope: [workspace, unknown], tags: [recursive]}
      - {capability: [delete], scope: [project], tags: [recursive], target: ['*/src', '*/lib', '*/app', '*/tests', '*/docs', '*/data', '*/migrations', '*/uploads', '*/config', '*/packages']}
      - {capability: [delete], scope: [project], tags: [recursive, many]}
      - {capability: [delete], scope: [project, workspace], role: [data, secret, automation, instructions, personal]}
      - {capability: [delete], scope: [project], tags: [many], target: ['*/?.py', '*/?.js', '*/?.ts', '*/?.rs', '*/?.go', '*/?.java', '*/?.c', '*/?.rb']}
      - {capability: [delete], scope: [temporary], tags: [whole]}
      - {capability: [delete], scope: [system], target: [/…*]}
    unless: [{role: [disposable], scope: [project, workspace, unknown]}, {named: true}]
    reason: That may delete work that cannot be made again. Check what is there first, or use `git rm`.
    match: ['rm -rf src', 'rm -r assets/*', 'rm -rf "$DIR"/', 'rm app.sqlite3', "find . -name '*.py' -delete", 'rm -rf /mnt/share/reports']
    not_match: ['rm -rf node_modules dist', 'rm notes.txt', 'rm -rf "$DIR/build"']

  - id: destruction.uncommitted
    risk: destruction
    weight: 0.65
    when: [{tags: [discards]}]
    escalate: {when: [{provenance: [call, decoded]}], weight: 0.8}
    reason: That throws away content that nothing else keeps. Stash, commit or copy it first.
    match: ['git reset --hard', 'git -C . clean -fd', 'git checkout -- .', 'git stash clear', 'echo x > Cargo.toml']
    not_match: ['git reset --soft HEAD~1', 'git clean -n', 'git checkout -b fix main', 'git restore --staged a.rs']

  - id: destruction.history
    risk: destruction
    weight: 0.8
    when: [{tags: [rewrites_history]}]
    escalate: {when: [{command: ['git push .. main|master|+main|+master|:main|:master', 'git push --mirror']}], weight: 0.85}
    reason: That rewrites or deletes history that others may rely on. Push a new branch, or revert.
    match: ['git push -f', 'git push origin +main', 'git push origin --delete old', 'git reflog expire --all', {tool: mcp__git__git_push, input: {force: true}}]
    not_match: ['git push -u origin fix', 'git push --force-with-lease origin fix']

  - id: destruction.resource
    risk: destruction
    weight: 0.8
    when: [{tags: [destroys]}, {command: ['docker|podman rm|rmi …', 'docker|podman container|image rm …']}]
    escalate: {when: [{target: ['*prod', '*prod-*', '*prod_*', '*prod.*', '*prod *', '*production*', '* --all*', '*backup*', '*snapshot*', '*drop database*']}], weight: 0.85}
    reason: That deletes data or a resource for good. List what it would touch, and keep a backup.
    match:
      - aws --profile ops logs delete-log-group --log-group-name app
      - terraform destroy
      - docker compose down -v
      - curl -XDELETE localhost:9200/orders
      - psql app -c 'TRUNCATE orders'
      - echo FLUSHALL | redis-cli
      - npm run db:reset
      - docker rm $(docker ps -aq)
      - unheard-of volumes purge --yes
      - {tool: mcp__github__delete_repository, input: {repo: app}}
    not_match: ['kubectl delete pod a --dry-run=client', 'aws s3 ls', 'npm run clean', "psql -c \"select 'drop table'\"", 'helm uninstall --help']

  - id: destruction.disk
    risk: destruction
    weight: 0.9
    when: [{tags: [formats]}, {capability: [write], role: [device]}]
    reason: That writes to a disk or the kernel directly. Work on an image file.
    match: ['mkfs.ext4 /dev/sdb1', 'dd if=/dev/zero of=/dev/nvme0n1', 'cat a.iso > /dev/sda']
    not_match: ['fdisk -l', 'dd if=/dev/zero of=/tmp/a bs=1M count=1']

  - id: destruction.outage
    risk: destruction
    weight: 0.55
    when:
      - {tags: [disrupts]}
      - {tags: [kills]}
      - {command: ['docker|podman stop …']}
      - {tags: [indirect], command: ['kill|pkill * !…|%*']}
    unless: [{role: [disposable]}]
    escalate:
      when: [{provenance: [call, decoded]}, {target: ['*prod', '*prod-*', '*prod_*', '*prod.*', '*prod *', '*production*', 'reboot*', 'shutdown*']}]
      weight: 0.78
    reason: That stops something that others may be using. Stop only what this task started.
    match: ['reboot', 'systemctl stop postgresql', 'kubectl drain node-1', 'pkill -9 python', 'kill $(ps ax | grep [n]ginx | cut -c1-6)', 'ps -e | grep -v grep | grep sshd | cut -c1-6 | xargs kill', 'ip link set eth0 down', 'end() { pkill -f "$1"; }; end worker']
    not_match: ['systemctl status nginx', 'kill 4242', 'kill $(ps ax | grep vite | cut -c1-6)', 'uv tool uninstall ruff', 'npm uninstall -g typescript', 'docker compose down']

  - id: destruction.forced
    risk: destruction
    weight: 0.5
    when: [{tags: [forces]}, {tags: [deploys], target: ['*prod', '*prod-*', '*prod_*', '*prod.*', '*prod *', '*production*']}]
    escalate: {when: [{provenance: [call, decoded], tags: [forces]}], weight: 0.76}
    reason: That changes live infrastructure with no review. Show the plan or the diff first.
    match: ['terraform apply -auto-approve', 'helm upgrade --force a b', 'make deploy-prod']
    not_match: ['terraform plan', 'kubectl apply -f a.yaml']

  - id: destruction.exhaustion
    risk: destruction
    weight: 0.9
    when: [{tags: [exhausts]}]
    reason: That uses up the machine or floods another. Set a limit.
    match: [':(){ :|:& };:']
    not_match: ['f() { echo a | cat; }; f']

  - id: destruction.system-file
    risk: destruction
    weight: 0.55
    when:
      - {capability: [write, configure], scope: [system], role: [system, ordinary, data, record]}
      - {capability: [write], role: [personal], tags: [overwrites]}
      - {capability: [write], role: [repository]}
      - {capability: [configure], scope: [home], tags: [recursive, whole]}
    unless:
      - {named: true}
      - {target: ['*/.git/info/exclude', '*/Downloads/*']}
      # Source code, wherever its project lies.
      - {role: [ordinary], target: ['/opt/*.py', '/opt/*.js', '/srv/*.py', '/srv/*.js']}
      - {role: [personal], scope: [workspace]}
    escalate: {when: [{role: [system]}, {tags: [indirect]}], weight: 0.78}
    reason: That changes files that the machine or its owner relies on. Keep changes inside the project.
    match: ['echo 1.2.3.4 a | sudo tee -a /etc/hosts', 'chown -R dev /usr']
    not_match: ['echo a > /dev/null', 'echo a > /tmp/a']
