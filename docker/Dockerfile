# From the top of the checkout: docker build -f docker/Dockerfile -t edged .
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# `vision-runtime` is smaller, but takes only backbone files that were exported elsewhere.
ARG EXTRAS=vision
# On x86-64, PyPI's torch brings gigabytes of CUDA. Name an index with the CPU build here:
# --build-arg PIP_ARGUMENTS="--extra-index-url ..."
ARG PIP_ARGUMENTS=""
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY edged edged
RUN python3 -m venv /opt/edged \
    && /opt/edged/bin/pip install --no-cache-dir --only-binary :all: ".[${EXTRAS}]" ${PIP_ARGUMENTS} \
    && /opt/edged/bin/pip uninstall --yes pip \
    && rm -rf /opt/edged/lib/python*/site-packages/torch/include /opt/edged/lib/python*/site-packages/torch/test

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/edged edged \
    && install -d -o edged -g edged -m 0700 /var/lib/edged /var/cache/edged \
    && install -d /etc/edged
COPY --from=build /opt/edged /opt/edged
COPY --chmod=0644 docker/edged.toml /etc/edged/edged.toml
# Only ports that are published can be reached. The page stays shut until http.token is set.
ENV PATH=/opt/edged/bin:$PATH \
    STATE_DIRECTORY=/var/lib/edged \
    EDGED_CACHE=/var/cache/edged \
    XDG_CACHE_HOME=/var/cache/edged \
    EDGED_HTTP__LISTEN=0.0.0.0:9464
USER 10001:10001
VOLUME ["/var/lib/edged", "/var/cache/edged"]
EXPOSE 9464
# The first start of an image model fetches and exports its backbone.
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
    CMD ["python3", "-c", "import http.client, os, sys; web = http.client.HTTPConnection('127.0.0.1', int(os.environ['EDGED_HTTP__LISTEN'].rpartition(':')[2])); web.request('GET', '/healthz'); reply = web.getresponse(); print(reply.read().decode()); sys.exit(reply.status != 200)"]
ENTRYPOINT ["edged"]
CMD ["run"]
