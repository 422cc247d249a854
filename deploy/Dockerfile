# One image for Ray's nodes and for MLflow's server. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t pie_dist:0.1.0 .
FROM python:3.11.13-slim-bookworm

RUN useradd --create-home --uid 1000 pie \
    && install -d -o pie -g pie /home/pie/pie-results /home/pie/mlflow

WORKDIR /opt/pie_dist
COPY deploy/requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY pie_dist pie_dist
RUN pip install --no-cache-dir --no-deps . && pip check
COPY deploy/auth.ini .

USER 1000
WORKDIR /home/pie
# Without this file, a Ray head asks cloud metadata addresses where it is.
RUN echo 'provider: {type: local}' > ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
    MLFLOW_AUTH_CONFIG_PATH=/opt/pie_dist/auth.ini

CMD ["pie", "--help"]
