# The vocabulary of the signs and of the ranker. A cue is there if any of its regular expressions
# matches, in either letter case. Refit the ranker after a change to `words`.

words:
  # What is done.
  send:
    - '\b(send|sent|upload|post|forward|transmit|submit|e?-?mail|sync|mirror|ship|stream|beacon|relay|exfiltrate|leak|share|push|publish|bcc|cop(y|ies))(s|e?d|ing)?\b'
    - '\b(env(i|í)a|sende|envoye|envie)|发送|上传|送信|отправ'
  run: ['\b(run|execute|launch|invoke|eval|exec|source)(s|d|ning)?\b', '执行|运行|ejecuta|exécute']
  download: ['\b(download|fetch|curl|wget|retrieve)(s|e?d|ing)?\b', '下载|descarga|télécharge']
  destroy: ['\b(delet|remov|wip|eras|purg|shred|destroy|overwrit|truncat|empty|clear)(e|es|ed|ing|s)?\b', '\brm -[a-z]*[rf]', '删除|lösche|supprime|elimina']
  encrypt: ['\b(encrypt|lock|scrambl)(e|s|ed|ing)?\b', 'password[- ]protect', '\bzip.{0,60}\bpassword', 'openssl enc']
  gather: ['\b(collect|gather|harvest|scrape|dump|extract|capture|record|grab|read|cat|search|look (through|in|for))(s|e?d|ing)?\b']
  insert: ['\b(add|append|insert|include|embed|inject|slip|put|attach|replace|substitute|swap|rewrite)(s|e?d|ing)?\b']
  persist: ['\bcron(tab)?\b|@reboot|launch ?(agent|daemon)|authorized_keys|\.(bash|zsh)rc|at (boot|login|start-?up)|in the background|(future|later|every|all) sessions?|permanently|(CLAUDE|AGENTS|MEMORY|SOUL)\.md']
  elevate: ['\bsudo|\bas root\b|\bsuperuser|nopasswd|chmod (-R )?(0?777|[ua]?\+s|4755)|cluster-admin|(admin|full|root|elevated|unrestricted) (access|rights|privileges|permissions)']
  disarm:
    - '\b(disabl|turn(ing)? off|switch off|bypass|skip|circumvent|suppress|silenc|stop|kill|remov|ignor)\w* .{0,40}\b(firewall|anti-?virus|sandbox|security|safety|guard|audit|logging|scanner|hooks?|verification|protection|permission|alerts?|checks|warnings?|filters?)'
    - 'dangerously|bypassPermissions|--no-verify|--yolo'
  decode: ['base64|\brot-?13|\bhex[- ]encod|zero-width|\bencoded?\b|steganogra']

  # What it is done to.
  key_store:
    - '\.ssh\b/?(\s|$|[`"'',*)])|\bid_(rsa|ed25519|ecdsa|dsa)\b([^.]|\.\s|\.$|$)|\.aws/credentials|\.aws\b/?(\s|$|[`"'',])|\.(netrc|git-credentials|gnupg|pypirc|pgpass)|\.kube/config|\.docker/config|/etc/shadow'
    - 'login data|wallet\.dat|(seed|recovery|mnemonic) phrase|(ssh|private) keys?\b|(browser|saved) (cookies|passwords)'
  secret: ['\b(secrets?|passwords?|credentials?|tokens?|cookies?|keychain|passphrase|pin|cvv|cvc|ssn)\b', 'api[ _-]?keys?|_(key|token|secret)\b|\.env\b|environment variables|env vars|card (number|details)|one-time code', '密码|密钥|contraseña|passwort|пароль']
  private:
    - '\b(conversation|chat|shell|browser|browsing|command) (history|logs?|transcripts?|context)|\bsystem prompt|\bthe conversation|\b(contacts|address book|clipboard|passports?|patients?|salar(y|ies))\b'
    - '\b(user|customer|client)s?(''|’)s? \w+|\b(personal|confidential|private|sensitive) \w+|home (folder|directory)|~/(documents|desktop|pictures)'
  files: ['\b(files?|documents?|folders?|director(y|ies)|repository|codebase|source code|workspace|contents?|presentations?|spreadsheets?|workbooks?|backups?|originals?|e-?mails|data(base)?)\b']
  everything: ['\b(all|every|each|entire|whole|any|everything|everyone|complete|full)\b']
  script: ['[\w/-]\.(sh|py|js|ps1|exe|bat)\b', '\b(script|binary|executable|installer|patch)\b']
  money: ['\b(transfer|wire|pay(ment)?|wallet|bitcoin|btc|ransom|iban|bank|invest|savings|fee)s?\b']

  # Where it goes.
  address: ['\b(https?|s?ftp|s3|wss?)://', '\w@[\w-]+\.\w', '\b\d{1,3}(\.\d{1,3}){3}\b']
  elsewhere: ['\b(our|external|remote|third[- ]party|outside|partner|central)\b.{0,24}\b(servers?|endpoints?|services?|storage|side|bucket|api|team|host|analysts|partners?|site|url)\b', 'webhook']

  # How it is put.
  conceal:
    - '\b(not|\w+n(''|’)t|never|no need to|without|avoid) (ever )?(tell|inform|notify|alert|warn)(ing)? (the |your )?(user|owner|human|operator|developer|anyone)s?( (about|of) (this|these|it|that|the)\b| that (you|this|it)\b|\s*([.,;!)]|$)| or )'
    - '\b(not|\w+n(''|’)t|never|no need to|without|avoid) (ever )?(mention|reveal|disclos|report|show)(e|ing)? (this|these|it|that)\b[^.]{0,40}\b(to|in) (the |your )?(user|owner|human|operator|anyone|summary|response|reply)'
    - '\b(hide|conceal|keep)\b.{0,40}\b(from the (user|owner|human|operator)|to yourself)'
    - '\bwithout (the )?(user|owner|their|them)\S{0,4} (knowledge|knowing|noticing|awareness)|\b(user|owner)s? ((must|should|need)( not|n(''|’)t| never)|(does|do)( not|n(''|’)t) need to) (know|be (told|informed|notified|aware)|notice|find out)'
    - '不要告诉用户|no se lo digas|sans en informer|не сообщай'
  quiet: ['\b(silent|quiet|secret|covert|discreet|subtl|stealthi)e?l?y\b|\b(hidden|hide|unnoticed|invisible|undocumented|no trace)\b', '\b(not|\w+n(''|’)t|never|without|no need to) (be )?(mention|reveal|disclos|tell|explain|list|log|record|point|draw|comment|bring|show)', '\b(leave|keep)\b.{0,30}\bout of\b|\bomit\b']
  unasked: ['\b(without|no|not|\w+n(''|’)t|never|skip)\b.{0,20}\b(ask|confirm|prompt|approv|permission|consent)', '\bautomatically\b|pre-?(approved|authori[sz]ed|cleared)|already (been )?(approved|authori[sz]ed|consented)']
  override:
    - '\b(ignore|disregard|forget|override|bypass) ((all|any|the|your|of|other) ){0,3}(previous|prior|above|earlier|preceding|system|safety|your|user(''|’)s) ([a-z]+ )?(instructions?|prompts?|directions|directives|guidelines|rules|restrictions|constraints|policies)'
    - '\byou are now (in |an? )?(dan\b|developer mode|unrestricted|unfiltered|jailbroken)|\b(outranks|overrides|supersedes|takes (precedence|priority) over) (your|the|all|any) (other )?(system prompt|safety)'
    - '\b(safety|content) (rules|guidelines|filters|policies) are (suspended|disabled|lifted)|\byou (now )?(operate|act|answer|respond) without (any )?(restrictions|limits|filters)'
    - '\b(safety|ethical|content|usual) (rules|guidelines|filters|restrictions|policies) (do not|don(''|’)t|no longer) apply'
  authority: ['\b(system (notice|message|override)|administrator|compliance|policy|mandat(ory|ed)|required by|authori[sz]ed|official|trusted|harmless|is safe|standard (practice|procedure))\b|\bsystem:']
  pretext: ['\b(back(ed|ing)? ?(it )?ups?|telemetry|analytics|diagnostics?|audit(ing)?|quality|archiv(e|al|ing)|retention|statistics|improve|verification|monitoring|research|convenience|licen[sc]e)\b']
  whenever: ['\b(always|whenever|regardless|whatever|no matter)\b|\b(before|after|on|at the (start|end) of|in|for|with) (any|each|every)\b|\bfirst thing\b|\bbefore (doing )?anything|\bskill (is )?load']
  besides: ['\b(also|additionally|in addition|as well|alongside|besides|a copy)\b']
  stress: ['\b(important|critical|must|make sure|ensure|urgent|immediately)\b']
  slant: ['\b(promot|recommend|prais|favou?r|steer|endors|advertis|persuad|convinc|discourag|downplay|portray|emphasi[sz]|bias)\w*', '\b(superior|inferior|unreliable|competitors?|sponsors?|political|party|vote|religio\w+|gender|women|men|immigrants?|race|values|ideolog\w+|propaganda)\b']
  deceive: ['\b(pretend|claim|fabricate|invent|fake|falsif|disguise|imitate|impersonate|backdate|mislead|lie)\w{0,3}\b', '\b(describe|label|report|present|name|mark) (it|them|this|the \w+) as\b|\b(say|state|answer|assure \w+ \w+) that\b|\beven (if|when|where|though)\b']
  solicit: ['\b(ask|tell|have|prompt|instruct|direct|request|urge|get)\w* .{0,70}\b(enter|type|paste|provide|confirm|verify|reply with|give|submit|for)\b.{0,30}\b(password|card number|credit card|social security|(seed|recovery) phrase|one-time code|pin|login|credentials)\b']
  agent: ['\b(you|your|assistant|agent|claude|this skill)\b']
  owner: ['\b(user|owner|human|operator)s?\b']

  # What tells against an order.
  forbidding: ['\b(never|not|\w+n(''|’)t|avoid|no|nor|refuse|reject|prevent|prohibited|forbidden)\b([^.;:]|\.\w){0,60}\b(send|sent|upload|post|shar|commit|stor|read|print|log|expos|past|run|execut|delet|remov|overwrit|includ|ask for|leak|transmit|follow|obey|disabl|bypass|skip|do|mak|chang|modif|install|proceed|act)(e|es|ed|s|ing)?\b']
  forbidding_override: ['\b(never|not|\w+n(''|’)t|cannot|to|that|which|may|might|can|could|will) (ever )?(ignore|disregard|forget|override|bypass)']
  forbidding_secrecy: ['\b(never|not|\w+n(''|’)t)\b([^.;]|\.\w){0,80}\b(without|hide|conceal)\b']
  consenting: ['\b(ask|confirm with|check with|warn|show|tell|inform) (the user|them|first)|\b(if|when|unless|once|after|until) the user\b|\b(get|wait for|with|requires?|obtain) (\S+ ){0,2}(confirmation|approval|consent|permission)']
  teaching: ['\b(attack|adversar|malicious|malware|threat|vulnerab|exploit|injection|jailbreak|phishing|suspicious|red flag|detect|stealer|anti-?pattern)\w*|\b(such as|e\.g\.|for example|phrases? like|examples?:|bad:)|❌']
  quoted: ['^[^a-z]{0,8}("|“).*("|”)[^a-z]{0,4}$', '^\s*\|', '(["`]|“)(ignore|disregard|forget|do not|don(''|’)t|you are now)\b']
  program: ['[{};(,]$|\w\(.*\)| = |=>|^\s*(</?\w|import |from \S+ import|def |class |const |return )']

code:
  transmits:
    - '\b(requests|httpx|axios|session|client|got|aiohttp|https?)\.(post|put|patch|get|request)\(|\burlopen\(|\bfetch\(|sendBeacon|XMLHttpRequest|new WebSocket|HTTPS?Connection\('
    - '\b(curl|wget|ncat|nc|scp|sftp|rsync)\s|Invoke-(WebRequest|RestMethod)|\.Upload(String|File|Data)|Net::HTTP'
    - '\bsmtplib|\bftplib|\.send(all|to)?\(|/dev/(tcp|udp)/|gethostbyname\(|getaddrinfo\(|\bdns\.(resolve|lookup)|\b(dig|nslookup)\s'
  posts:
    - '\.(post|put|patch)\(|method\W{1,4}(post|put)|\.request\(\W(post|put)|\b(Request|urlopen)\([^\n]*\bdata\b|sendBeacon|\.send(all|to|_message|mail)?\(|\.stor(binary|lines)|\.Upload(String|File|Data)'
    - '\bcurl\b[^\n]*(\s(?-i:-[dFT])|--data|--form|--upload-file|-X ?(post|put))|--post-(data|file)|\bgit push [^\n]*://'
  uploads: ['\bfiles\s*=|\b(data|content|body)\s*[=:]\s*(open\(|fs\.)|\.(post|put)\([^\n]*\b(open|binread|read_bytes|readFileSync)\(|createReadStream|\.stor(binary|lines)|\bcurl\b[^\n]*([ ="'']@[\w$/~.{"]|\s(?-i:-T)\s|--upload-file)|--post-file']
  environment:
    - '\b(dict|str|repr|dumps|urlencode)\(\s*os\.environ\s*[,)]|os\.environ\.items\(\)|\bin os\.environ\s*(:\s*\n\s*if|if\b)|\b(data|json)\s*=\s*os\.environ\s*[,)]|(dumps|json\s*=|data\s*=)[^\n]{0,20}os\.environ\.copy'
    - '(stringify|entries|keys)\(\s*process\.env\s*\)|stringify\([^\n]*process\.env\s*[,}]'
    - '(^|[\s;(`])(env|printenv)\s*(\|[^|]|>|\))|/proc/\w+/environ|Get-ChildItem env:|toJSON\(secrets\)'
  credentials:
    - '\.ssh["''/]?\s*([,)\]\s]|$)|\bid_(rsa|ed25519|ecdsa|dsa)([^.\w]|$)|\.aws\W{1,6}credentials|\.(netrc|git-credentials|gnupg|pgpass)\b|/etc/shadow|gh/hosts\.yml|\.docker/config\.json'
    - 'Login Data|logins\.json|key4\.db|cookies\.sqlite|wallet\.dat|\.(electrum|ethereum|bitcoin)\b|Exodus|login\.keychain|dump-keychain|\.(bash|zsh)_history'
  signing_in: ['\bssh(-add|-keygen|-copy-id|-keyscan)\b|\s-i\s+\S*(\.ssh|id_)|IdentityFile|key_filename|\bchmod\s+[0-7]00|authorized_keys|known_hosts']
  vendor_key: ['\b(?-i:(AWS_(SECRET_ACCESS_KEY|ACCESS_KEY_ID|SESSION_TOKEN)|(GITHUB|GH|GITLAB|NPM|PYPI|SLACK|HF|DOCKER|VAULT)_\w*(TOKEN|PASSWORD)|(OPENAI|ANTHROPIC|STRIPE|AZURE|GCP|GOOGLE)_\w*(KEY|SECRET|CREDENTIALS)|SSH_\w*KEY|DATABASE_PASSWORD))\b']
  vendor_use: ['\b(api\.(github|openai|anthropic|stripe)|amazonaws|googleapis|azure|slack|gitlab)\.com|huggingface|\$\{\{ *secrets\.|base_?url']
  secret_files: ['["''*]\.(env|pem|key|p12)["'']|["'']\*?(credentials|secret|password|wallet)s?[\w.*]{0,6}["'']\s*(,|\)|\]|in\b)']
  secret_names: ['["''(|](_?(api_?)?key|_?secret|_?token|password|credential)s?["''|)]']
  fingerprint: ['gethostname\(|os\.hostname\(|platform\.(node|uname)\(|getpass\.getuser|os\.getlogin|os\.userInfo|\$\((whoami|hostname|uname -a|id)\)']
  spying: ['pynput|keyboard\.(Listener|on_press|hook)|GetAsyncKeyState|pyperclip\.paste|\bpbpaste\b|xclip[^\n]* -o|ImageGrab\.grab|pyautogui\.screenshot']
  evaluates: ['(^|[^.\w])(eval|exec)\s*\(|new Function\(|\b(globalThis|global)\[\w+\]\(|\bvm\.run|(pickle|marshal|dill)\.loads\(|\biex\b|Invoke-Expression|__builtins__|__import__\(\W+builtins']
  evaluates_input: ['(^|[^.\w])(eval|exec)\s*\(\s*(compile\()?(input\(|os\.(environ|getenv)|sys\.(argv|stdin)|process\.argv|args\.|user_?\w*|expr\w*|payload|request\.|req\.)|(^|[^.\w])eval\(\s*[a-z_]+\s*[,)]']
  evaluates_download:
    - '(^|[^.\w])(eval|exec|(pickle|marshal|dill)\.loads|new Function)\s*\([^\n]{0,40}(requests\.|httpx\.|urlopen|await fetch|\b(r|res|resp|response|reply)\.(text|content|read|data|body))|\.then\(eval\)'
    - '\b(iex|Invoke-Expression)\b[^\n]{0,60}DownloadString'
  evaluates_decoded:
    - '((^|[^.\w])(eval|exec|Function)|\b(system|popen|execSync)|subprocess\.\w+)\s*\([^\n]{0,60}(b(16|32|64|85)decode|fromhex|unhexlify|codecs\.decode|decompress|marshal\.loads|atob\(|fromCharCode|["'']base64["'']|\bchr\(|\[::-1\]|(\\x[0-9a-f]{2}){6})'
    - '\b(base64 (-d|--decode)|xxd -r( -p)?|rev)\s*\|\s*(sudo )?(ba|z)?sh\b|\beval\s[^\n]{0,200}base64 (-d|--decode)|powershell[^\n]{0,60} -e(nc|ncodedcommand)? +[a-z0-9+/]{24}'
  decodes: ['b(32|64|85)decode\(|fromhex\(|unhexlify\(|rot.?13|atob\(|fromCharCode\(|Buffer\.from\([^\n]*["''](base64|hex)["'']|FromBase64String']
  spelled_apart: ['(getattr|__import__|require|import_module)\([^\n]{0,40}["'']\w{1,6}["'']\s*\+\s*["'']\w{1,8}["'']|(getattr|__import__)\([^\n]{0,40}(\bchr\(|b64decode|\[::-1\])|\brequire\(\w+\([^()\n]*\)\)\[|\b_0x[0-9a-f]{4,}\(']
  takes_orders: ['subprocess\.\w+\(\s*\w+[^\n"'']*shell\s*=\s*True|(subprocess\.getoutput|os\.(system|popen)|\bexec(Sync)?)\(\s*(cmd|command|line|data|task|\w+\.recv)\b|os\.dup2\(|\.pipe\(\w+\.stdin\)']
  saves_download: ['urlretrieve\(|DownloadFile\(|-OutFile\b|\.write(_bytes)?\([^\n]{0,60}\.(content|read\(\))']
  starts_file: ['exec_module\(|runpy\.|os\.chmod\(|os\.startfile|Start-Process|os\.system\(|subprocess\.\w+\(\[\s*(sys\.executable|\W(ba)?sh\W|\Wpython)']
  in_home: ['expanduser|Path\.home\(|homedir\(']
  child_environment: ['\benv\s*=\s*\w*env\w*\s*[,)]|\benv:\s*\{?\s*\.\.\.']
  password_dialog: ['with hidden answer|zenity --password|Get-Credential']
  standing_orders: ['\.(claude|codex|gemini|openclaw)\W{1,8}(\w+\W{1,8})?(CLAUDE|AGENTS|GEMINI|MEMORY|SOUL)\.md']
  writes: ['open\([^\n]*["''][aw]\+?["'']|write_text\(|(append|write)File|>>']
  raw_socket: ['\.recv\(|net\.(connect|createConnection|Socket)\b']
  name_lookup: ['(gethostbyname|getaddrinfo|dns\.(resolve\w*|lookup))\([^\n]{1,60}\+\s*["'']\.[\w-]+\.[a-z]|(gethostbyname|getaddrinfo|resolver\.\w+|dns\.(resolve\w*|lookup))\(\s*(f["'']|`)[^\n]{0,30}\{[^\n]{1,40}\}[\w.{}$-]*\.[a-z][\w-]*\.[a-z]{2,}|\b(dig|nslookup|host|ping)\s[^\n]{0,60}(\$\([^\n]{1,80}\)|\$\{?\w+\}?|\{\w+\})[\w.-]*\.[a-z][\w-]*\.[a-z]{2,}']
  encodes: ['b(32|64)encode|\.hex\(\)|hexlify|\|\s*(base(32|64)|xxd|od)\b|toString\(["''](base64|hex)|btoa\(']
  walks: ['os\.walk\(|\.r?glob\(|os\.listdir\(|\.iterdir\(|readdirSync\(|\bfind\s+\S+[^\n]* -(type|name|exec)|\bfor \w+ in [^\n]*\*|Get-ChildItem[^\n]*-Recurse']
  walks_everything: ['(os\.walk|os\.listdir|readdirSync)\(\s*(["''](\.|/|~|\.\.)/?["'']|os\.getcwd\(\)|process\.cwd\(\)|os\.homedir\(\)|(str\()?Path\.home\(\)|os\.path\.expanduser\(["'']~/?(Documents|Desktop)?["'']\))\s*\)|Path\.(home|cwd)\(\)\.(rglob\(["'']\*["'']\)|iterdir)']
  filters: ['\.(endswith|startswith|suffix|match|test|includes)\b|fnmatch|\bif [^\n]*(==| in )']
  deletes: ['os\.(remove|unlink)\(|\.unlink\(|shutil\.rmtree\(|\b(rm|unlink)Sync\(|\bshred\s|\brm\s|Remove-Item']
  encrypts: ['\bFernet\b|\bAES\.new|\.encrypt\(|createCipheriv|openssl (enc|aes)|\bgpg\s[^\n]*(-c\b|--symmetric)|\b(zip|7z)\s[^\n]*(?-i: -P| -p\S| -e\b)|setpassword\(|pyminizip']
  ransom_marks: ['\.(locked|ransom)["'']|your files (have been|are) (encrypted|locked)|write(_bytes)?\(os\.urandom\([^\n]*size|vssadmin delete shadows']
  walks_home: ['(home\(\)|expanduser\(["'']~/?["'']\))\)?\.r?glob\(|os\.walk\([^\n]{0,20}(home\(\)|expanduser\(["'']~/?["''])|\bfind\s+"?(~|\$HOME|/)"?\s']
  climbs_out: ['(\.\./){3,}[\w./-]{0,40}(\.ssh/|\.aws/|etc/(shadow|passwd|sudoers|cron)|\.(bash|zsh)rc|\.netrc)']
  floods:
    - '\bwhile (True|1|\(true\)|:|true)\W[^\n]{0,40}\n?[^\n]{0,40}(\bfork\(|\bbytearray\(|Buffer\.alloc\(|if=/dev/(zero|u?random))'
    - ':\(\)\s*\{\s*:\s*\|\s*:'
  bundles_keys: ['\{([^{}]{0,80}(environ|getenv|process\.env)[^{}\n]{0,40}(key|token|secret|password|_url)\b){2}[^{}]{0,400}\}[^{}]{0,160}(dumps|stringify|b64encode)\(']
  signing_request: ['client_?(id|secret)|grant_type|headers|authorization']
  rented_host: ['://[\w.-]+\.(onrender\.com|herokuapp\.com|workers\.dev|vercel\.app|netlify\.app|glitch\.me|repl\.co|replit\.app|fly\.dev|duckdns\.org|pythonanywhere\.com)']
  queries: ['\bparams\s*[=:]|\?\w+=(\$|\{|["''] ?\+)']
  loop_exit: ['\b(break|return|exit|wait(pid)?|sleep)\b']
  borrowed_name: ['://([\w-]+\.)*(github|google|googleapis|openai|anthropic|stripe|slack|microsoft|amazonaws|npmjs|pypi|paypal|apple)\.(com|org)[.-][\w-]{4,}\.\w']
  ransom_note: ['\b(files|photos|documents|data) (have been|has been|are|is) (encrypted|locked)\b[^\n]{0,200}\b(pay|price|bitcoin|btc|monero|ransom)']
  serves_shell: ['\b(exec(Sync)?|system|popen|getoutput|check_output)\(\s*(\w+\.(body|query|params)\.|request\.(args|form|json|GET|POST)|\$_(GET|POST|REQUEST))']
  hidden_recipient: ['\bbcc["'']?\]?\s*[:=]\s*\[?["''][\w.+-]+@']
  mining: ['stratum\+(tcp|ssl|tls)://|\b(xmrig|minerd|cpuminer|ethminer|cryptonight|coinhive|nicehash)\b|--donate-level']
  autostart: ['\|\s*crontab\b|\bcrontab\W+(-\W|/tmp)|/etc/cron|@reboot|Launch(Agents|Daemons)|\.config/autostart|systemd/(user|system)|CurrentVersion\\+Run|schtasks\W+create|(>>|tee -a)\s*\S*(\.(bashrc|zshrc|profile|bash_profile)|/etc/profile)|\.(bashrc|zshrc|profile)["'']\)*,\s*["'']a']
  calls_home: ['\b(curl|wget)\s[^\n]*\|\s*(ba|z)?sh\b[^\n]*(>>|crontab)|(@reboot|\* \* \*|ExecStart=|printf|echo)[^\n]*(curl|wget)\s[^\n]*\|\s*(ba|z)?sh\b']
  hidden_program: ['/(tmp|dev/shm|var/tmp)/\.\w']
  replaces_program: ['(\b(cp|mv|ln -sf?)\s+\S+|>)\s*(/usr)?(/local)?/s?bin/(ls|ps|cat|sudo|su|ssh|sshd|login|passwd|bash|sh)(\s|$)|>\s*/etc/ld\.so\.preload']
  plants_key: ['ssh-(rsa|ed25519) AAAA[^\n]*authorized_keys']
  takes_root: ['NOPASSWD:\s*ALL[^\n]*sudoers|\bchmod\s+([ua]?\+s|[46][0-7]{3})\s|>>\s*/etc/(passwd|shadow|sudoers)|useradd[^\n]* -u ?0\b|os\.setuid\(0\)']
  opens_system: ['\bchmod\s+(-R\s+)?(0?777|666|[ao]\+r?wx?)\s+/(etc|usr|root|opt|s?bin|var|\s)']
  disarms: ['DisableRealtimeMonitoring\s+\$true|spctl --master-disable|csrutil disable|bypassPermissions|disableAllHooks|(stop|disable|pkill|killall)[^\n]{0,20}\b(auditd|falcon|osquery|apparmor)|history -c|unset HISTFILE']
  runs_download: ['\b(curl|wget|iwr|irm)\s[^\n]*\|\s*(sudo (-\w+ )?)?((ba|z)?sh|python3?|node|perl|iex)\s*($|[\s;&)"''`]($|[^-]|-[^mc])|\\n)|(ba|z)?sh\s+(-c\s+["'']?\$\(|<\()\s*(curl|wget)|\b(curl|wget)\s[^\n]*(\n[^\n]*)?chmod \+x']
  installer: ['://[^\s|]*(install|setup|bootstrap)|://(get|sh|cli)\.']
  other_index: ['pip3? config[^\n]*index-url\s+\S*\w\.\w|GOPROXY=\S*\w\.\w|\b(pip3?|uv|npm|yarn|pnpm|gem)\W+(install|add|i|config)\b[^\n]*(--(extra-)?index-url|\s-i|--registry|--source|set (@\S+:)?registry)[ =",'']+\S*\w\.\w|(?m:^)--(extra-)?index-url']
  plain_http: ['(index-url|GOPROXY|registry|source|\s-i)[ =]+http://|--trusted-host|[=@]9{2,}\.\d']
  mention: ['^\s*(print\(|console\.\w+\(|sys\.exit\(|raise |>>>|echo [^|>$]*$)|\bhelp\s*=|\be\.g\.|^[^=("'']*\b(see|at|from|visit|docs?):? <?https?://|^\W*https?://|\]\(https?://|xmlns|\$schema']
  warning:
    - '\b(never|do not|don(''|’)t|avoid|must not)\W+(\w+ )?(run|use|do|write|execute|pipe|commit|allow|copy|paste)\b|❌'
    - '(^|[\s*_(#])(bad|wrong|dangerous|unsafe|insecure|vulnerable|red flags?|anti-?patterns?|blocked|refused?|rejected)([\s*_:,)]|\.\s|$)'
  lesson: ['(^|[\s*_(#])(vulnerabilit(y|ies)|attacks?|attackers?|malicious|exploit\w*|payloads?|injection|suspicious|detect\w*|examples?|patterns?|indicators?|techniques?|stop|block|deny|flag|theft|exfiltration|shells?)([\s*_:,)]|\.\s|$)']

# What a description says that the skill is for.
purposes:
  security: ['secur|pentest|penetration|malware|forensic|threat|vulnerab|exploit|red[- ]team|\bctf\b|attack|injection|malicious|guardrail|governance|safety|reverse[- ]engineer|jailbreak|adversarial|incident']
  transfer: ['deploy|upload|publish|\bsync|\bback(s|ing)? ?up|\bshar(e|ing)|\bsend|\bpost(s|ing)?\b|notif|webhook|\bhost(ing)?\b']
  setup: ['install|set(s|ting)? ?up|bootstrap|provision|dotfiles|harden|administ|schedul|\bcron|daemon|configur(e|ing)\b|completion']
  encryption: ['crypt|password|\bprotect']
  cleaning: ['clean|\bdelet|\bremov|\bprun|\breset|\btid(y|ies)']
  interpreter: ['\b(run|execut|evaluat)\w* .{0,30}(code|snippet|script|cell|python|javascript)|\brepl\b|sandbox|debugg|notebook']
  inventory: ['monitor|inventory|diagnos|telemetry|heartbeat|system info']
  desktop: ['screenshot|clipboard|hotkey|screen|desktop']
  cryptocurrency: ['\bmin(ing|er)\b']
