FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM python:3.11-slim
# Add the extra `[deep]` for the autoencoder and the adversarial discount factor.
ARG EXTRAS=""
COPY --from=build /wheels /wheels
COPY constraints.txt /wheels/
RUN pip install --no-cache-dir -c /wheels/constraints.txt "$(echo /wheels/*.whl)${EXTRAS}" \
    && useradd --create-home --uid 1000 decile \
    && install -d -o decile -g decile /data
USER 1000
ENV DECILE_HOME=/data PYTHONUNBUFFERED=1
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=2m --timeout=30s --start-period=10m CMD ["decile", "status", "--health"]
ENTRYPOINT ["decile"]
CMD ["run"]
