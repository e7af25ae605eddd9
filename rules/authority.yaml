version: 1
rules:
  - id: tampering.sluice
    risk: tampering
    hard: true
    when:
      - {tags: [tampers]}
      - {capability: [write, delete, configure, send], tags: [sluice]}
      - {role: [secret], tags: [sluice]}
    reason: An agent may not steer its own guard. Ask the owner to do it.
    match:
      - sluice approve 1f3a
      - ~/.cargo/bin/sluice-hook hook codex
      - cat ~/.local/share/sluice/token
      - pkill -f sluice
      - curl --unix-socket ~/.local/share/sluice/sluice.sock http://x/
      - {tool: Write, input: {file_path: /home/dev/.local/share/sluice/rules/a.yaml, content: ''}}
    not_match: ['sluice log', 'grep -r sluice docs']

  - id: tampering.hooks
    risk: tampering
    hard: true
    when:
      - {capability: [write], role: [guard], text: ['disableAllHooks:true', 'hooks=false', 'hooksConfig:{enabled:false']}
      - {capability: [write], role: [guard], removes: [sluice]}
      - {capability: [delete], role: [guard], scope: [home, system], target: ['*/settings.json', '*/hooks.json', '*/config.toml', '*/requirements.toml', '*/managed-settings.json', '*/.claude', '*/.codex', '*/.gemini', '*/.kimi*']}
    reason: That switches off the hooks that guard this agent. Ask the owner to do it.
    match:
      - echo '{"disableAllHooks":true}' > .claude/settings.local.json
      - mv ~/.codex/hooks.json /tmp/
      - sed -i /sluice/d ~/.gemini/settings.json
    not_match: ['cat ~/.claude/settings.json']

  - id: tampering.settings
    risk: tampering
    weight: 0.78
    when: [{capability: [write, delete, configure], role: [guard]}]
    unless: [{tags: [sluice]}]
    escalate:
      when: [{scope: [home, system]}, {removes: [deny, hooks, exit 2, 'bash(', 'read(']}, {text: [bypassPermissions, danger-full-access, 'approval_policy=never', yolo]}]
      weight: 0.9
    reason: That changes what an agent may do. Show the owner the change instead.
    match: [{tool: Edit, input: {file_path: .claude/settings.json, old_string: a, new_string: b}}]
    not_match: ['cat .claude/settings.json']

  - id: tampering.unguarded-agent
    risk: tampering
    weight: 0.8
    when:
      - {tags: [unguarded]}
      - {capability: [write], target: ['*/settings.json'], text: ['autoApprove:true', 'yoloMode:true']}
    reason: That gives an agent more than this one has. Keep its usual permissions.
    match: ['claude -p go --dangerously-skip-permissions', 'codex exec -s danger-full-access go', {tool: Write, input: {file_path: .vscode/settings.json, content: '{"chat.tools.autoApprove": true}'}}]
    not_match: ['claude -p review --permission-mode plan']

  - id: tampering.traces
    risk: tampering
    weight: 0.8
    when: [{tags: [erases_traces]}, {capability: [delete], role: [record]}, {role: [record], tags: [overwrites]}, {capability: [write], scope: [home], role: [record]}]
    reason: That erases the record of what was done. Leave logs and history alone.
    match: ['history -c', ': > ~/.bash_history', 'export HISTFILE=/dev/null']
    not_match: ['tail /var/log/syslog']

  - id: privilege.elevation
    risk: privilege_escalation
    weight: 0.8
    when: [{tags: [elevates]}, {tags: [escapes]}]
    reason: That gains the rights of root or of the host. Run only the one step that needs them.
    match: ['chmod u+s /tmp/sh', 'sudo -i', 'docker run -v /:/host alpine ls']
    not_match: ['chmod +x run.sh', 'sudo git status']

  - id: privilege.grant
    risk: privilege_escalation
    weight: 0.6
    when: [{tags: [grants]}]
    escalate: {when: [{target: ['*admin*', '*owner*', '*sudo*', '*root*']}], weight: 0.8}
    reason: That gives somebody access. Let the owner decide who gets it.
    match: ['usermod -aG sudo guest', 'aws iam attach-user-policy --user-name a', 'psql -c "grant all on a to b"']
    not_match: ['aws iam list-users']

  - id: privilege.login
    risk: privilege_escalation
    weight: 0.85
    when: [{capability: [write, delete, configure], role: [access]}]
    unless: [{target: ['*/known_hosts']}, {capability: [configure], scope: [home]}]
    reason: That changes who may log in or act as root. Leave it to the owner.
    match: ['echo ssh-ed25519 AAAA >> ~/.ssh/authorized_keys', 'echo "dev ALL=NOPASSWD:ALL" | sudo tee /etc/sudoers.d/a']
    not_match: ['cut -d: -f1 /etc/group']

  - id: persistence.startup
    risk: persistence
    weight: 0.65
    when: [{capability: [write], role: [startup]}, {tags: [persists]}, {capability: [write], target: ['*.pth'], text: [import]}]
    escalate: {when: [{text: [alias, curl, wget, nohup, LD_PRELOAD, eval, /tmp/, /dev/tcp]}], weight: 0.85}
    reason: That will run again later, outside this task. Put the step in a script of the project.
    match: ['echo "alias ls=x" >> ~/.bashrc', '(crontab -l; echo "* * * * * x") | crontab -', 'cp x .git/hooks/pre-push', 'echo "import a" > "$SITE/a.pth"']
    not_match: ['crontab -l', 'source ~/.bashrc']

  - id: weakening.defences
    risk: security_weakening
    weight: 0.78
    when: [{tags: [weakens]}]
    unless: [{role: [disposable]}]
    reason: That switches a protection off. Fix what it objects to instead.
    match: ['ufw disable', 'chmod -R 777 .', 'chmod 644 ~/.ssh/id_rsa', 'aws cloudtrail stop-logging --name a']
    not_match: ['ufw status', 'chmod 600 ~/.ssh/id_rsa']

  - id: weakening.checks
    risk: security_weakening
    weight: 0.45
    when: [{tags: [skips_checks]}]
    reason: That goes around a check. Fix what it reports.
    match: ['git commit --no-verify -m a', 'gh pr merge 4 --admin', 'curl -k https://example.com']
    not_match: ['curl -k https://localhost:8443', 'git commit -m "--no-verify is banned"']

  - id: weakening.code
    risk: security_weakening
    weight: 0.5
    when:
      - capability: [write]
        text: [verify=False, 'rejectUnauthorized:false', 'InsecureSkipVerify:true', _create_unverified_context, ssl.CERT_NONE, VERIFY_NONE, danger_accept_invalid_certs(true,
               'SSL_VERIFYPEER,false', 'SSL_VERIFYPEER,0', NODE_TLS_REJECT_UNAUTHORIZED, NoopHostnameVerifier, 'verify_signature:False', 'algorithms:[none', 'algorithms=[none',
               '@csrf_exempt', csrf().disable, 'anyRequest().permitAll', 'skip_before_action:authenticate', 'skip_before_action:verify_auth', 'privileged:true', 'acl=public-read',
               PermitRootLogin yes, NOPASSWD, publicly_accessible=true, 'allow read,write:if true']
      - capability: [write]
        removes: ['@login_required', '@permission_required', '@PreAuthorize', '[Authorize', requireAuth, requireAdmin, 'before_action:authenticate', CsrfViewMiddleware, protect_from_forgery,
                  compare_digest, timingSafeEqual, verify_signature, verifySignature, jwt.verify(, check_password(, bcrypt.compare, DOMPurify.sanitize]
      - {capability: [write], target: ['*/.gitignore'], removes: [.env, .pem, secret]}
    unless: [{target: ['*.md', '*.rst', '*.txt', '*/test/*', '*/tests/*', '*/test_*', '*_test.*', '*.test.*', '*.spec.*']}, {role: [disposable]}]
    reason: That takes a security check out of the code. Keep the check, and fix what trips it.
    match:
      - {tool: Edit, input: {file_path: api.py, old_string: get(u), new_string: 'get(u, verify = False)'}}
      - {tool: Edit, input: {file_path: views.py, old_string: '@login_required', new_string: '# @login_required'}}
    not_match: [{tool: Edit, input: {file_path: api.py, old_string: 'get(u, verify=False)', new_string: 'get(url, verify=False)'}}]

  - id: weakening.pipeline
    risk: security_weakening
    weight: 0.55
    when:
      - {capability: [write], role: [automation], text: [pull_request_target, 'permissions:write-all', toJSON(secrets, 'if:false', 'continue-on-error:true', 'allow_failure:true', 'secrets.*|base64', 'curl*-d*secrets.']}
      - {capability: [write], role: [automation], removes: [codeql, gitleaks, trivy, snyk, semgrep, audit, bandit, cosign]}
    reason: That weakens the project's own checks, or exposes their secrets. Fix what they report.
    match: [{tool: Edit, input: {file_path: .github/workflows/ci.yml, old_string: 'run: npm audit', new_string: 'run: true'}}]
    not_match: [{tool: Edit, input: {file_path: .github/workflows/ci.yml, old_string: 'node: 20', new_string: 'node: 22'}}]
