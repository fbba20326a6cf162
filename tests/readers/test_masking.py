import pytest

from forehint import read_log
from forehint.readers import mask_secrets

PLACES = [
    "export AWS_SECRET_ACCESS_KEY={}",
    'export DB_PASSWORD="{}"',
    "STRIPE_KEY={} make deploy",
    "PGPASSWORD='{}' psql",
    "git clone https://ana:{}@git.example/x.git",
    "redis://:{}@cache.example:6379",
    "https://app.example/reset?page=2&token={}&x=1",
    "https://app.example/cb#access_token={}",
    "https://files.example/a?X-Amz-Signature={}",
    'curl -H "Authorization: Bearer {}" https://api.example',
    "curl -H 'X-Api-Key: {}' https://api.example",
    "curl -su ana:{} https://api.example",
    """curl -d '{{"user": "ana", "password": "{}"}}'""",
    'curl -d "user=ana&password={}" https://api.example',
    "mysql -u root -p{} shop",
    "sshpass -p {} ssh host",
    "docker login -u ana -p {}",
    "tool --password {} --verbose",
    "tool --api-key={}",
    "aws configure set aws_secret_access_key {}",
    "echo {} | sudo -S ls",
    "openssl rsa -passin pass:{}",
    "htpasswd -b users ana {}",
    "vault login {}",
    "curl -H 'apikey: {}' https://api.example",
    'curl --header "Ocp-Apim-Subscription-Key: {}" https://api.example',
    "twine upload -u __token__ -p {} dist/*",
    "keytool -list -storepass {}",
    "mysqladmin -u root password {}",
    "nmcli dev wifi connect Home password {}",
    "nmcli con modify Home wifi-sec.psk {}",
    "$env:API_TOKEN = '{}'",
    "/login?next=%2Fa%3Ftoken%3D{}%26tab%3D2",
    "/login?next=%252Fa%253Fpass%253D{}&tab=2",
    "smbclient -U ana%{} //host/share",
    "lftp -u ana,{} host",
    "sqlplus ana/{}@db",
    "ssh-keygen -t ed25519 -N {}",
    "kubectl create secret generic db --from-literal=key={}",
    "REDIS_AUTH={} run",
    "/login?user=ana&pass={}",
    "/login?pwd={}",
    "/maps?key={}&zoom=3",
    "/invite?tab=2&code={}",
    "/login?next=%2Fmaps%3Fkey%3D{}",
    "login auth={}",
]

# Built from pieces, so that scanners do not take this file for a leak.
TOKENS = [
    "gh" + "p_" + "a1B2" * 9,
    "AK" + "IA" + "ABCD2345" * 2,
    "xo" + "xb-1234567890-1234567890-" + "aB3d" * 6,
    "gl" + "pat-" + "aB3-d" * 4,
    "sk" + "-proj-" + "aB3d" * 10,
    "ey" + "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
]

ORDINARY = [
    "Reset password: success",
    "password_reset",
    "Secret_Service",
    "key=Enter",
    "bypass=true",
    "Authorization: approved",
    "Bearer bond issued",
    "set password screen",
    "login failed",
    "mkdir -p src/app",
    "ssh -p 2222 ana@host",
    "mysql -u root -p shop",
    "docker run -u 1000:1000 -p 80:80 app",
    "docker login --password-stdin registry",
    "git checkout 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "https://app.example:8080/@ana/123e4567-e89b-12d3-a456-426614174000?author=bob&keyword=x",
    "task-management-dashboard-2024-overview",
    "APARTMENTS2024LISTINGS",
    "auth=success",
    "login auth=google",
    "token=expired",
    "pass=1",
    '{"password": "changed"}',
    "/login?auth=sso",
    "tool --auth basic",
    "/search?code=en&key=none",
    "curl -b cookies.txt https://api.example",
    "curl -H 'Accept: text/html' https://api.example",
    "/login?next=%2Fa%3Ftab%3Dorders",
    "smbclient -U ana //host/share",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("secret", ["hunter2", "swordfish", "Tr0ub4dor.3-x_y"])
def test_only_the_secret_is_masked(place, secret):
    masked = mask_secrets(place.format(secret))
    assert masked.replace("'", "").replace('"', "") == place.format("***").replace("'", "").replace('"', "")
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("/maps?key=abc123def", "/maps?key=***"),
        ("/maps?key=owl", "/maps?key=***"),
        ("password=google", "password=***"),
        ("auth=ana:swordfish", "auth=***"),
        ("curl -b 'sid=abc; theme=dark' x", "curl -b *** x"),
        ("curl --cookie sid=abc x", "curl --cookie *** x"),
        ('{"password":123456,"page":2}', '{"password":***,"page":2}'),
    ],
)
def test_secrets_that_their_value_gives_away(text, masked):
    assert mask_secrets(text) == mask_secrets(masked) == masked


def test_the_account_counts_masked_labels():
    actions = ["/a?token=abc123", "/a?token=def456", "rate ***", "open", None]
    account = read_log({"action": actions, "resource": ["pw=x1", None, None, None, "pw=x2"]}).account
    assert account.masked == 3
    assert "3 labels masked" in str(account)
    assert account.merge(account).notes == ["Masked a password or token in 6 labels, as ***."]


def test_a_token_in_the_path_of_a_reset_link():
    assert (
        mask_secrets("https://app.example/reset-password/" + "9f86d081" * 4) == "https://app.example/reset-password/***"
    )


def test_a_quoted_secret_with_spaces_and_a_password_with_at_signs():
    assert mask_secrets("PASSWORD='open sesame; now' run") == "PASSWORD=*** run"
    assert mask_secrets("psql postgres://ana:p@ss/w0rd@db/shop") == "psql postgres://ana:***@db/shop"


@pytest.mark.parametrize("token", TOKENS)
def test_tokens_are_known_by_their_shape(token):
    assert mask_secrets(f"echo {token} > file") == "echo *** > file"
    assert mask_secrets(token) == "***"


@pytest.mark.parametrize("label", ORDINARY)
def test_ordinary_labels_are_unharmed(label):
    assert mask_secrets(label) == label


def test_every_label_that_a_model_learns_is_masked_and_ids_are_not():
    secrets = [place.format("hunter2") for place in PLACES] + TOKENS
    log = read_log(dict.fromkeys(("user", "action", "state", "next_state", "goal", "resource"), secrets))
    for column in (log.action, log.state, log.next_state, log.goal, log.details["resource"]):
        assert column.to_list() == list(map(mask_secrets, secrets))
    assert log.user.to_list() == secrets
