# The image: podman build --tag tagmill .   (docs/containers.md)

# Any base with apt and Debian 13's Python, 3.13, for which the pins are made.
ARG BASE=debian:trixie-slim

FROM ${BASE} AS python
# curl is for the health check, since Podman runs a manifest's HTTP probe with it, inside the container.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates curl python3 tini \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*

FROM python AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends binutils python3-pip
# More packages, such as galvani for BioLogic's mpr files.
ARG EXTRA_PACKAGES=""
COPY envs/container.txt /pins.txt
RUN python3 -m venv --without-pip /opt/tagmill \
    && python3 -m pip --python /opt/tagmill install --no-cache-dir --no-compile --requirement /pins.txt ${EXTRA_PACKAGES}
COPY . /source
RUN python3 -m pip wheel --no-deps --wheel-dir /wheel /source \
    && python3 -m pip --python /opt/tagmill install --no-deps --no-compile /wheel/*.whl \
    && python3 -m pip --python /opt/tagmill check
# What no rule loads goes. The rest is compiled, since a read-only file system could not cache any job's bytecode.
RUN cd /opt/tagmill/lib/python3*/site-packages \
    && rm -rf pulp/solverdir plotly/labextension pyarrow/*flight* pyarrow/include \
    && find numpy pandas pyarrow -type d -name tests -prune -exec rm -r {} + \
    && strip --strip-unneeded _polars_runtime*/*.so fastexcel/*.so pyroaring*.so zstandard/*.so \
    && /opt/tagmill/bin/python -m compileall -q -j 0 .
# What is left must still build the example, and deliver it.
RUN /opt/tagmill/bin/tagmill all lakehouse --directory /tmp/example --quiet

FROM python
COPY --from=build /opt/tagmill /opt/tagmill
COPY deploy/entrypoint.sh /opt/tagmill/bin/entrypoint.sh
RUN useradd --uid 10001 --no-create-home --home-dir /dev/shm tagmill && install -d -o tagmill -g tagmill /work
# The root is read-only. Caches go to memory, and temporary files, which can be large, to the volume.
# Python tries TMP when that is full.
ENV PATH=/opt/tagmill/bin:$PATH \
    HOME=/dev/shm \
    USER=tagmill \
    TMPDIR=/work/.snakemake/tmp \
    TMP=/dev/shm \
    LANG=C.UTF-8 \
    TAGMILL_IN_CONTAINER=1
USER 10001:10001
WORKDIR /work
VOLUME /work
ENTRYPOINT ["tini", "--", "entrypoint.sh"]
