openapi: 3.1.0
info:
  title: Sample Commerce API
  version: 1.0.0
  description: A made-up shop for trying out tool retrieval. No server implements it.
servers:
  - url: https://shop.example.com/api
tags:
  - {name: orders, description: Orders and their invoices}
  - {name: payments, description: Payments and refunds}
  - {name: products, description: The product catalog}
  - {name: inventory, description: Stock levels}
  - {name: reviews, description: Product reviews}
  - {name: carts, description: Shopping carts and checkout}
  - {name: coupons, description: Discount coupons}
  - {name: members, description: Registered customers}
  - {name: deliveries, description: Parcels on their way to members}
  - {name: reports, description: Sales figures}

paths:
  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      summary: List orders
      description: Newest first, filtered by status or date.
      parameters:
        - {$ref: "#/components/parameters/orderStatus"}
        - {$ref: "#/components/parameters/createdAfter"}
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/OrderList"}}
  /orders/count:
    get:
      operationId: countOrders
      tags: [orders]
      summary: Count orders
      parameters:
        - {$ref: "#/components/parameters/orderStatus"}
        - {$ref: "#/components/parameters/createdAfter"}
      responses: {"200": {$ref: "#/components/responses/Count"}}
  /orders/refundable:
    get:
      operationId: getRefundableOrderList
      tags: [orders]
      summary: List orders that can be refunded
      description: Paid orders that are still inside the refund window.
      parameters:
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/RefundableOrderList"}}
  /orders/{orderId}:
    parameters:
      - {$ref: "#/components/parameters/orderId"}
    get:
      operationId: getOrder
      tags: [orders]
      summary: Get an order
      description: One order with its line items, total and status.
      responses: {"200": {$ref: "#/components/responses/Order"}}
    patch:
      operationId: updateOrder
      tags: [orders]
      summary: Update an order's address or note
      description: Allowed until the order ships.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                shippingAddress: {$ref: "#/components/schemas/Address"}
                note: {type: string}
      responses: {"200": {$ref: "#/components/responses/Order"}}
  /orders/{orderId}/cancel:
    parameters:
      - {$ref: "#/components/parameters/orderId"}
    post:
      operationId: cancelOrder
      tags: [orders]
      summary: Cancel an order
      description: Stops an order that has not shipped and releases its stock.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string}
      responses: {"200": {$ref: "#/components/responses/Order"}}
  /orders/{orderId}/invoice:
    parameters:
      - {$ref: "#/components/parameters/orderId"}
    get:
      operationId: downloadInvoice
      tags: [orders]
      summary: Download the invoice for an order
      responses:
        "200":
          description: The invoice
          content: {application/pdf: {}}
  /payments:
    get:
      operationId: listPayments
      tags: [payments]
      summary: List payments
      parameters:
        - {name: orderId, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/createdAfter"}
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/PaymentList"}}
  /payments/{paymentId}:
    parameters:
      - {$ref: "#/components/parameters/paymentId"}
    get:
      operationId: getPayment
      tags: [payments]
      summary: Get a payment
      responses: {"200": {$ref: "#/components/responses/Payment"}}
  /payments/{paymentId}/capture:
    parameters:
      - {$ref: "#/components/parameters/paymentId"}
    post:
      operationId: capturePayment
      tags: [payments]
      summary: Capture an authorized payment
      description: Collects the money that is on hold on the card.
      responses: {"200": {$ref: "#/components/responses/Payment"}}
  /refunds:
    get:
      operationId: listRefunds
      tags: [payments]
      summary: List refunds
      parameters:
        - {$ref: "#/components/parameters/createdAfter"}
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/RefundList"}}
    post:
      operationId: createRefund
      tags: [payments]
      summary: Refund a payment
      description: Returns all or part of a payment to the buyer.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [paymentId]
              properties:
                paymentId: {type: string}
                amount: {type: integer, description: In cents; the whole payment if left out}
                reason: {type: string, enum: [damaged, late, duplicate, other]}
      responses: {"201": {$ref: "#/components/responses/Refund"}}
  /refunds/{refundId}:
    parameters:
      - {$ref: "#/components/parameters/refundId"}
    get:
      operationId: getRefund
      tags: [payments]
      summary: Get a refund and its status
      responses: {"200": {$ref: "#/components/responses/Refund"}}
  /products:
    get:
      operationId: listProducts
      tags: [products]
      summary: List products
      parameters:
        - {name: categoryId, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/ProductList"}}
    post:
      operationId: createProduct
      tags: [products]
      summary: Create a product
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, price]
              properties:
                name: {type: string}
                price: {type: integer, description: In cents}
                categoryId: {type: string}
      responses: {"201": {$ref: "#/components/responses/Product"}}
  /products/search:
    post:
      operationId: searchProducts
      tags: [products]
      summary: Search products by keyword, price or availability
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                keyword: {type: string}
                minPrice: {type: integer}
                maxPrice: {type: integer}
                inStock: {type: boolean}
      responses: {"200": {$ref: "#/components/responses/ProductList"}}
  /products/find:
    get:
      operationId: findProducts
      tags: [products]
      summary: Search products by keyword
      description: Use searchProducts instead.
      deprecated: true
      parameters:
        - {name: keyword, in: query, schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/ProductList"}}
  /products/{productId}:
    parameters:
      - {$ref: "#/components/parameters/productId"}
    get:
      operationId: getProduct
      tags: [products]
      summary: Get a product
      responses: {"200": {$ref: "#/components/responses/Product"}}
    patch:
      operationId: updateProduct
      tags: [products]
      summary: Update a product's name, price or category
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                price: {type: integer, description: In cents}
                categoryId: {type: string}
      responses: {"200": {$ref: "#/components/responses/Product"}}
    delete:
      operationId: deleteProduct
      tags: [products]
      summary: Delete a product
      responses: {"204": {description: Done}}
  /products/{productId}/stock:
    parameters:
      - {$ref: "#/components/parameters/productId"}
    get:
      operationId: getStock
      tags: [inventory]
      summary: Get the stock level of a product
      responses: {"200": {$ref: "#/components/responses/Stock"}}
    put:
      operationId: setStock
      tags: [inventory]
      summary: Set the stock level of a product
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [quantity]
              properties:
                quantity: {type: integer}
      responses: {"200": {$ref: "#/components/responses/Stock"}}
  /categories:
    get:
      operationId: listCategories
      tags: [products]
      summary: List product categories
      responses: {"200": {$ref: "#/components/responses/CategoryList"}}
  /products/{productId}/reviews:
    parameters:
      - {$ref: "#/components/parameters/productId"}
    get:
      operationId: listReviews
      tags: [reviews]
      summary: List the reviews of a product
      parameters:
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/ReviewList"}}
    post:
      operationId: createReview
      tags: [reviews]
      summary: Write a review of a product
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rating]
              properties:
                rating: {type: integer, minimum: 1, maximum: 5}
                text: {type: string}
      responses: {"201": {$ref: "#/components/responses/Review"}}
  /reviews/{reviewId}:
    parameters:
      - {$ref: "#/components/parameters/reviewId"}
    delete:
      operationId: deleteReview
      tags: [reviews]
      summary: Delete a review
      responses: {"204": {description: Done}}
  /carts:
    post:
      operationId: createCart
      tags: [carts]
      summary: Create an empty cart
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                memberId: {type: string}
      responses: {"201": {$ref: "#/components/responses/Cart"}}
  /carts/{cartId}:
    parameters:
      - {$ref: "#/components/parameters/cartId"}
    get:
      operationId: getCart
      tags: [carts]
      summary: Get a cart with its items and total
      responses: {"200": {$ref: "#/components/responses/Cart"}}
  /carts/{cartId}/items:
    parameters:
      - {$ref: "#/components/parameters/cartId"}
    post:
      operationId: addCartItem
      tags: [carts]
      summary: Add a product to a cart
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [productId]
              properties:
                productId: {type: string}
                quantity: {type: integer, default: 1}
      responses: {"200": {$ref: "#/components/responses/Cart"}}
  /carts/{cartId}/items/{itemId}:
    parameters:
      - {$ref: "#/components/parameters/cartId"}
      - {$ref: "#/components/parameters/itemId"}
    delete:
      operationId: removeCartItem
      tags: [carts]
      summary: Remove an item from a cart
      responses: {"200": {$ref: "#/components/responses/Cart"}}
  /carts/{cartId}/coupon:
    parameters:
      - {$ref: "#/components/parameters/cartId"}
    post:
      operationId: applyCoupon
      tags: [carts]
      summary: Apply a coupon to a cart
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [couponCode]
              properties:
                couponCode: {type: string}
      responses: {"200": {$ref: "#/components/responses/Cart"}}
  /carts/{cartId}/checkout:
    parameters:
      - {$ref: "#/components/parameters/cartId"}
    post:
      operationId: checkoutCart
      tags: [carts]
      summary: Check out a cart
      description: Places an order for everything in the cart and authorizes its payment.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [shippingAddress]
              properties:
                shippingAddress: {$ref: "#/components/schemas/Address"}
      responses:
        "201":
          description: The new order
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
          links:
            order:
              operationId: getOrder
              parameters: {orderId: "$response.body#/orderId"}
  /coupons:
    get:
      operationId: listCoupons
      tags: [coupons]
      summary: List active coupons
      responses: {"200": {$ref: "#/components/responses/CouponList"}}
    post:
      operationId: createCoupon
      tags: [coupons]
      summary: Create a discount coupon
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Coupon"}
      responses: {"201": {$ref: "#/components/responses/Coupon"}}
  /members:
    get:
      operationId: listMembers
      tags: [members]
      summary: List members, or look one up by name or email
      parameters:
        - {name: name, in: query, schema: {type: string}}
        - {name: email, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/MemberList"}}
    post:
      operationId: createMember
      tags: [members]
      summary: Register a member
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, email]
              properties:
                name: {type: string}
                email: {type: string, format: email}
      responses: {"201": {$ref: "#/components/responses/Member"}}
  /members/count:
    get:
      operationId: countMembers
      tags: [members]
      summary: Count members
      parameters:
        - {$ref: "#/components/parameters/createdAfter"}
      responses: {"200": {$ref: "#/components/responses/Count"}}
  /members/{memberId}:
    parameters:
      - {$ref: "#/components/parameters/memberId"}
    get:
      operationId: getMemberInfo
      tags: [members]
      summary: Get a member's profile
      description: Name, contact details, tier and loyalty points.
      responses: {"200": {$ref: "#/components/responses/Member"}}
    patch:
      operationId: updateMember
      tags: [members]
      summary: Update a member's contact details
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                email: {type: string, format: email}
                phone: {type: string}
      responses: {"200": {$ref: "#/components/responses/Member"}}
    delete:
      operationId: deleteMember
      tags: [members]
      summary: Delete a member's account
      responses: {"204": {description: Done}}
  /members/{memberId}/deliveries:
    parameters:
      - {$ref: "#/components/parameters/memberId"}
    get:
      operationId: getMemberDeliveryList
      tags: [deliveries]
      summary: List a member's deliveries
      parameters:
        - {$ref: "#/components/parameters/cursor"}
      responses: {"200": {$ref: "#/components/responses/MemberDeliveryList"}}
  /members/{memberId}/deliveries/{deliveryId}:
    parameters:
      - {$ref: "#/components/parameters/memberId"}
      - {$ref: "#/components/parameters/deliveryId"}
    get:
      operationId: getMemberDeliveryDetail
      tags: [deliveries]
      summary: Get the details of a member's delivery
      description: Carrier, tracking number and expected arrival of one delivery.
      responses: {"200": {$ref: "#/components/responses/MemberDelivery"}}
  /members/{memberId}/deliveries/{deliveryId}/reschedule:
    parameters:
      - {$ref: "#/components/parameters/memberId"}
      - {$ref: "#/components/parameters/deliveryId"}
    post:
      operationId: rescheduleMemberDelivery
      tags: [deliveries]
      summary: Reschedule a delivery
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [date]
              properties:
                date: {type: string, format: date}
      responses: {"200": {$ref: "#/components/responses/MemberDelivery"}}
  /orders/{orderId}/ship:
    parameters:
      - {$ref: "#/components/parameters/orderId"}
    post:
      operationId: shipOrder
      tags: [orders]
      summary: Ship an order
      description: Hands the parcel to a carrier and starts a delivery.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [carrier]
              properties:
                carrier: {type: string}
                trackingNumber: {type: string}
      responses: {"201": {$ref: "#/components/responses/MemberDelivery"}}
  /reports/sales:
    get:
      operationId: getSalesReport
      tags: [reports]
      summary: Get the sales report for a period
      parameters:
        - {name: from, in: query, schema: {type: string, format: date}}
        - {name: to, in: query, schema: {type: string, format: date}}
      responses: {"200": {$ref: "#/components/responses/SalesReport"}}

components:
  parameters:
    orderId: {name: orderId, in: path, required: true, schema: {type: string}}
    paymentId: {name: paymentId, in: path, required: true, schema: {type: string}}
    refundId: {name: refundId, in: path, required: true, schema: {type: string}}
    productId: {name: productId, in: path, required: true, schema: {type: string}}
    reviewId: {name: reviewId, in: path, required: true, schema: {type: string}}
    cartId: {name: cartId, in: path, required: true, schema: {type: string}}
    itemId: {name: itemId, in: path, required: true, schema: {type: string}}
    memberId: {name: memberId, in: path, required: true, schema: {type: string}}
    deliveryId: {name: deliveryId, in: path, required: true, schema: {type: string}}
    orderStatus: {name: status, in: query, schema: {$ref: "#/components/schemas/OrderStatus"}}
    createdAfter: {name: createdAfter, in: query, schema: {type: string, format: date}}
    cursor: {name: cursor, in: query, schema: {type: string}}

  responses:
    Order:
      description: The order
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Payment:
      description: The payment
      content: {application/json: {schema: {$ref: "#/components/schemas/Payment"}}}
    Refund:
      description: The refund
      content: {application/json: {schema: {$ref: "#/components/schemas/Refund"}}}
    Product:
      description: The product
      content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}
    Stock:
      description: The stock
      content: {application/json: {schema: {$ref: "#/components/schemas/Stock"}}}
    Review:
      description: The review
      content: {application/json: {schema: {$ref: "#/components/schemas/Review"}}}
    Cart:
      description: The cart
      content: {application/json: {schema: {$ref: "#/components/schemas/Cart"}}}
    Coupon:
      description: The coupon
      content: {application/json: {schema: {$ref: "#/components/schemas/Coupon"}}}
    Member:
      description: The member
      content: {application/json: {schema: {$ref: "#/components/schemas/Member"}}}
    MemberDelivery:
      description: The member delivery
      content: {application/json: {schema: {$ref: "#/components/schemas/MemberDelivery"}}}
    SalesReport:
      description: The sales report
      content: {application/json: {schema: {$ref: "#/components/schemas/SalesReport"}}}
    Count:
      description: The count
      content: {application/json: {schema: {$ref: "#/components/schemas/Count"}}}
    OrderList:
      description: A page of orders
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Order"}}
              nextCursor: {type: [string, "null"]}
    RefundableOrderList:
      description: A page of refundable orders
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/RefundableOrder"}}
              nextCursor: {type: [string, "null"]}
    PaymentList:
      description: A page of payments
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Payment"}}
              nextCursor: {type: [string, "null"]}
    RefundList:
      description: A page of refunds
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Refund"}}
              nextCursor: {type: [string, "null"]}
    ProductList:
      description: A page of products
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Product"}}
              nextCursor: {type: [string, "null"]}
    CategoryList:
      description: A page of categories
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Category"}}
              nextCursor: {type: [string, "null"]}
    ReviewList:
      description: A page of reviews
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Review"}}
              nextCursor: {type: [string, "null"]}
    CouponList:
      description: A page of coupons
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Coupon"}}
              nextCursor: {type: [string, "null"]}
    MemberList:
      description: A page of members
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/Member"}}
              nextCursor: {type: [string, "null"]}
    MemberDeliveryList:
      description: A page of member deliveries
      content:
        application/json:
          schema:
            type: object
            properties:
              data: {type: array, items: {$ref: "#/components/schemas/MemberDelivery"}}
              nextCursor: {type: [string, "null"]}

  schemas:
    OrderStatus: {type: string, enum: [pending, paid, shipped, delivered, cancelled]}
    Order:
      type: object
      properties:
        orderId: {type: string}
        memberId: {type: string}
        status: {$ref: "#/components/schemas/OrderStatus"}
        items: {type: array, items: {$ref: "#/components/schemas/LineItem"}}
        total: {type: integer}
        shippingAddress: {$ref: "#/components/schemas/Address"}
        note: {type: string}
        createdAt: {type: string, format: date-time}
    RefundableOrder:
      type: object
      properties:
        orderId: {type: string}
        paymentId: {type: string}
        refundableAmount: {type: integer}
        refundDeadline: {type: string, format: date}
    LineItem:
      type: object
      properties:
        itemId: {type: string}
        productId: {type: string}
        quantity: {type: integer}
    Address:
      type: object
      properties:
        street: {type: string}
        city: {type: string}
        postalCode: {type: string}
        country: {type: string}
    Payment:
      type: object
      properties:
        paymentId: {type: string}
        orderId: {type: string}
        amount: {type: integer}
        status: {type: string, enum: [authorized, captured, failed]}
    Refund:
      type: object
      properties:
        refundId: {type: string}
        paymentId: {type: string}
        amount: {type: integer}
        status: {type: string, enum: [pending, completed, failed]}
    Product:
      type: object
      properties:
        productId: {type: string}
        name: {type: string}
        price: {type: integer}
        categoryId: {type: string}
    Category:
      type: object
      properties:
        categoryId: {type: string}
        name: {type: string}
    Stock:
      type: object
      properties:
        productId: {type: string}
        quantity: {type: integer}
    Review:
      type: object
      properties:
        reviewId: {type: string}
        rating: {type: integer}
        text: {type: string}
    Cart:
      type: object
      properties:
        cartId: {type: string}
        items: {type: array, items: {$ref: "#/components/schemas/LineItem"}}
        total: {type: integer}
    Coupon:
      type: object
      properties:
        couponCode: {type: string}
        percentOff: {type: integer}
        expiresOn: {type: string, format: date}
    Member:
      type: object
      properties:
        memberId: {type: string}
        name: {type: string}
        email: {type: string, format: email}
        phone: {type: string}
        tier: {type: string, enum: [basic, silver, gold]}
        loyaltyPoints: {type: integer}
    MemberDelivery:
      type: object
      properties:
        deliveryId: {type: string}
        orderId: {type: string}
        carrier: {type: string}
        trackingNumber: {type: string}
        status: {type: string, enum: [preparing, in_transit, delivered]}
        expectedArrival: {type: string, format: date}
    SalesReport:
      type: object
      properties:
        revenue: {type: integer}
        unitsSold: {type: integer}
        averageOrderValue: {type: integer}
    Count:
      type: object
      properties:
        count: {type: integer}
