ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
# .dockerignore lets in only what the package is built from.
COPY . .
# pip compiles the bytecode here, which a read-only container could not keep.
RUN python -m venv /opt/hookline && /opt/hookline/bin/pip install --no-cache-dir .

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin hookline
COPY --from=build /opt/hookline /opt/hookline
ENV PATH=/opt/hookline/bin:$PATH PYTHONUNBUFFERED=1
# A number, by which Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8400 8401
ENTRYPOINT ["hookline"]
CMD ["--help"]
