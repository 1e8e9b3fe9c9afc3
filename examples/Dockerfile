# From the top of the checkout:
#   docker build -f examples/Dockerfile -t agent .
#   docker run --rm -it --user "$(id -u):$(id -g)" -v "$PWD:/work" agent bash
ARG BUILDER=golang:1.26
ARG BASE=debian:stable-slim

FROM ${BUILDER} AS build
COPY . /src
RUN test -x /usr/local/bin/safe-swap-sh || /src/install.sh --prefix /usr/local

FROM ${BASE}
# Install the agent and its tools here. A program gets a twin only if it is there by now.

COPY --from=build /usr/local/bin/safe-swap-sh /usr/local/bin/
RUN XDG_DATA_HOME=/opt /usr/local/bin/safe-swap-sh --setup shells

# "docker exec" passes over the ENTRYPOINT, but gets these. They come last,
# because a RUN after them would bake a store into its layer.
ENV PATH=/opt/safe-swap/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    BASH_ENV=/opt/safe-swap/bin/.bash_env
# For the same reason, an image that builds on this one builds unprotected.
ONBUILD ARG SAFE_SWAP=off

WORKDIR /work
ENTRYPOINT ["safe-swap-sh", "--wrap"]
CMD ["sh"]
