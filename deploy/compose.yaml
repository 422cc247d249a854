# A Ray head, two worker nodes, and MLflow on PostgreSQL. The four secrets have no defaults: see docs/clusters.md.
name: pie

x-pie: &pie
  image: pie_dist:0.1.0
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped

services:
  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a random secret}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 20

  mlflow:
    <<: *pie
    working_dir: /home/pie/mlflow
    command: [mlflow, server, --app-name=basic-auth, --host=0.0.0.0, --port=5000, --workers=2]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /home/pie/mlflow/artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?set it to a random secret}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SESSION_KEY:?set it to a random secret}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a random secret}
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["mlflow:/home/pie/mlflow"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      retries: 40

  head:
    <<: *pie
    command: [ray, start, --block, --head, --num-cpus=0, --port=6379, --dashboard-host=0.0.0.0]
    shm_size: 2gb
    environment:
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a random secret}
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?set it to a random secret}
    ports: ["127.0.0.1:8265:8265"]
    volumes: ["results:/home/pie/pie-results"]
    depends_on:
      mlflow: {condition: service_healthy}

  worker:
    <<: *pie
    command: [ray, start, --block, "--address=head:6379", "--num-cpus=${WORKER_CPUS:-1}"]
    shm_size: 2gb
    environment:
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a random secret}
    deploy: {replicas: 2}
    depends_on: [head]

volumes:
  postgres:
  mlflow:
  results:
