# /// script
# dependencies = ["boto3"]
# ///
import io

import boto3

from mcp_box import mcp


@mcp.tool
def use_boto3(s3: int):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{s3}", **keys)
    client.create_bucket(Bucket="reports")
    # Large enough to go in parts, from several threads.
    client.upload_fileobj(io.BytesIO(b"x" * 20_000_000), "reports", "large")
    stored = client.get_object(Bucket="reports", Key="large")
    return [stored["ETag"], len(stored["Body"].read())]
