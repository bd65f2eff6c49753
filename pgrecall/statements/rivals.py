"""Words that exclude each other when they are said of one thing: what uses React may use Redis, but not Vue."""

import re

from pgrecall.search.terms import stem

_EXCLUSIVE = """
    enabled disabled | allowed forbidden/banned | required optional | public private | include exclude
    sync/synchronous async/asynchronous | manual/manually automatic/automatically | before after | true false
    uppercase lowercase | ascending descending | terse/brief/concise/short verbose/detailed/long | tabs spaces
    single double | relative absolute | rebase squash | camelcase snake_case pascalcase | rest graphql grpc soap
    monday tuesday wednesday thursday friday saturday sunday | hourly daily weekly monthly
    npm yarn pnpm bun | pip poetry uv pipenv conda pdm | pytest unittest | jest vitest mocha jasmine
    postgres/postgresql mysql mariadb sqlite mongodb dynamodb oracle
"""
"""A slash joins words that mean the same."""
_COEXISTING = """
    dark light | monorepo polyrepo | main master trunk | http https | tcp udp | json yaml toml xml protobuf
    python go/golang rust java kotlin scala ruby php elixir javascript typescript | node/node.js deno | maven gradle
    cypress playwright selenium | black ruff flake8 pylint yapf | eslint biome | mypy pyright
    redis memcached valkey
    kafka rabbitmq sqs nats | celery rq dramatiq | elasticsearch opensearch solr meilisearch algolia
    react vue angular svelte | redux zustand mobx | webpack vite rollup parcel esbuild | tailwind bootstrap
    django flask fastapi rails express fastify | prisma drizzle typeorm sequelize | nginx apache caddy traefik haproxy
    aws gcp azure heroku vercel netlify hetzner | terraform pulumi cloudformation | docker podman
    jenkins circleci travis buildkite | github gitlab bitbucket | jira linear trello asana | sentry rollbar bugsnag
    stripe paypal adyen braintree | sendgrid mailgun postmark ses | auth0 okta keycloak cognito
    bcrypt argon2 scrypt pbkdf2 | bash zsh fish | vim neovim emacs vscode
"""
"""One project often has several of a group, so only two sentences of one pattern set them against each other."""
_PLACES = {
    stem(word): (group, choice)
    for group in (_EXCLUSIVE + _COEXISTING).replace("\n", "|").split("|")
    for choice in group.split()
    for word in choice.split("/")
}
EXCLUSIVE_WORDS = frozenset(map(stem, re.findall(r"\w+", _EXCLUSIVE)))
_OPPOSITE_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "a", "ab")


def has_rivals(key: str) -> bool:
    return key in _PLACES


def are_rivals(one: str, other: str) -> bool:
    """Of two stems."""
    if one in _PLACES and other in _PLACES:
        return _PLACES[one][0] == _PLACES[other][0] and _PLACES[one] != _PLACES[other]
    if one != other and re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other):  # ES2019 and ES2022
        return True
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) > 3 and longer in (prefix + shorter for prefix in _OPPOSITE_PREFIXES)
