ARG BASE=python:3.11-slim-bookworm
ARG NODE=node:22-bookworm-slim

FROM ${NODE} AS node

FROM ${BASE} AS build
# For the console. The image itself has no Node.
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin
WORKDIR /source
# .dockerignore lets in only what the package is built from.
COPY . .
# pip compiles the bytecode here, which a read-only container could not keep.
RUN python -m venv /opt/hookline && /opt/hookline/bin/pip install --no-cache-dir .
# A failure to build the console does not stop pip.
RUN ls /opt/hookline/lib/*/site-packages/hookline_gateway/static/index.html

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin hookline
COPY --from=build /opt/hookline /opt/hookline
ENV PATH=/opt/hookline/bin:$PATH PYTHONUNBUFFERED=1
# A number, by which Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8400 8401
ENTRYPOINT ["hookline"]
CMD ["--help"]
