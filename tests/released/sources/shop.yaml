openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: /v1}]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      tags: [orders]
      parameters: [{name: status, in: query, schema: {type: string}}]
      responses:
        "200":
          description: The orders
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /orders/{orderId}:
    parameters: [{name: orderId, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: getOrder
      summary: Get an order
      tags: [orders]
      responses:
        "200":
          description: The order
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    delete:
      operationId: purgeOrder
      summary: Purge an order
      tags: [orders]
      responses: {"204": {description: Purged}}
  /orders/{orderId}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancel an order
      tags: [orders]
      parameters: [{name: orderId, in: path, required: true, schema: {type: integer}}]
      responses: {"204": {description: Cancelled}}
  /orders/{orderId}/delivery:
    get:
      operationId: getDelivery
      summary: Get a delivery
      tags: [deliveries]
      parameters: [{name: orderId, in: path, required: true, schema: {type: integer}}]
      responses: {"200": {description: The delivery}}
  /members:
    get:
      operationId: listMembers
      summary: List members
      tags: [members]
      responses:
        "200":
          description: The members
          content:
            application/json:
              schema:
                type: array
                items: {properties: {id: {type: integer}, email: {type: string}}}
  /stock:
    get:
      operationId: getStock
      summary: Get stock
      tags: [products]
      responses: {"200": {description: The stock}}
components:
  schemas:
    Order:
      properties: {orderId: {type: integer}, total: {type: number}}
